include(CMakePackageConfigHelpers)

file(RELATIVE_PATH library_from_program ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(weir PROPERTIES INSTALL_RPATH "$ORIGIN/${library_from_program}" EXPORT_NAME cli)
set_target_properties(weir_shared PROPERTIES EXPORT_NAME weir)
set_target_properties(weir_main PROPERTIES EXPORT_NAME main)
install(TARGETS weir weir_shared weir_main EXPORT weir INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/weir TYPE INCLUDE)
install(DIRECTORY deploy docs examples TYPE DOC)
install(FILES README.md CHANGELOG.md TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(FILES /usr/share/doc/libjs-chart.js/copyright TYPE DOC RENAME copyright.chart.js OPTIONAL) # It is built in.

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/weir)
write_basic_package_version_file(weir-config-version.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT weir NAMESPACE weir:: FILE weir-config.cmake DESTINATION ${package_directory})
install(FILES ${PROJECT_BINARY_DIR}/weir-config-version.cmake DESTINATION ${package_directory})

configure_file(cmake/weir.pc.in weir.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/weir.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# Installs what the program prints, so that these files always match its tables of commands.
function(weir_install_output arguments destination)
    get_filename_component(name ${destination} NAME)
    get_filename_component(directory ${destination} DIRECTORY)
    add_custom_command(TARGET weir POST_BUILD COMMAND ${CMAKE_COMMAND} -E make_directory share
        COMMAND weir ${arguments} > share/${name} WORKING_DIRECTORY ${PROJECT_BINARY_DIR} COMMAND_EXPAND_LISTS)
    install(FILES ${PROJECT_BINARY_DIR}/share/${name} DESTINATION ${directory})
endfunction()

weir_install_output("help;man" ${CMAKE_INSTALL_MANDIR}/man1/weir.1)
weir_install_output("completion;bash" ${CMAKE_INSTALL_DATADIR}/bash-completion/completions/weir)
weir_install_output("completion;zsh" ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions/_weir)
weir_install_output("completion;fish" ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d/weir.fish)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Weir project")
set(CPACK_PACKAGE_DESCRIPTION "Weir runs jobs that keep exact state for each key of a stream, through crashes and
upgrades. This package has the weir command, libweir and its headers.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "gcc | c-compiler, libc6-dev, tzdata")
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
include(CPack)
