# The `tidy` target runs clang-tidy on each source file, and again only when it or a header that it includes changes.
file(GLOB_RECURSE linted CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     ${PROJECT_SOURCE_DIR}/src/*.cpp ${PROJECT_SOURCE_DIR}/tests/*.cpp)
list(FILTER linted EXCLUDE REGEX /node_modules/)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/tidy-stamps)
foreach(source IN LISTS linted)
  string(REPLACE "/" "-" name ${source})
  set(stamp ${PROJECT_BINARY_DIR}/tidy-stamps/${name})
  add_custom_command(
    OUTPUT ${stamp}
    # clang-tidy drops the usual -M options, but not those addressed to the preprocessor.
    COMMAND clang-tidy-19 --quiet -p ${PROJECT_BINARY_DIR} --extra-arg=-fno-caret-diagnostics
            --extra-arg=-Wp,-dependency-file,${stamp}.d,-MT,${stamp} ${PROJECT_SOURCE_DIR}/${source}
    COMMAND ${CMAKE_COMMAND} -E touch ${stamp}
    DEPENDS ${PROJECT_SOURCE_DIR}/${source} ${PROJECT_SOURCE_DIR}/.clang-tidy
    DEPFILE ${stamp}.d
    COMMENT "clang-tidy ${source}"
    VERBATIM)
  list(APPEND stamps ${stamp})
endforeach()
add_custom_target(tidy DEPENDS ${stamps})
