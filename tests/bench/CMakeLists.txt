add_executable(redwing-load connection.cpp load.cpp request_template.cpp)
target_link_libraries(redwing-load PRIVATE OpenSSL::SSL Threads::Threads)
set_target_properties(redwing-load PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
