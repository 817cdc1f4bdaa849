include(GNUInstallDirs)

install(TARGETS redwing-server)
set_property(DIRECTORY PROPERTY CMAKE_CONFIGURE_DEPENDS redwing-server.1)
file(ARCHIVE_CREATE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/redwing-server.1.gz
     PATHS ${CMAKE_CURRENT_SOURCE_DIR}/redwing-server.1 FORMAT raw COMPRESSION GZip)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/redwing-server.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES redwing.service DESTINATION lib/systemd/system)
# A template, because CONFIG REWRITE edits the copy in /etc and an upgrade must not replace that.
install(FILES ../conf/redwing.conf DESTINATION ${CMAKE_INSTALL_DATADIR}/redwing)
install(FILES ../LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Redwing authors")
set(CPACK_PACKAGE_DESCRIPTION "Redwing gives the same answers as Redis 8.8 and opens its files.
It has Bloom filters built in, and by default a crash loses no acknowledged write.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "adduser, init-system-helpers")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS redis-tools)
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA debian/*)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
