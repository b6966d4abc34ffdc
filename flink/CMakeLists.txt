# The bridge to Flink, in flink/ beside libweir. It needs a JDK and Maven, so only `scripts/build flink` makes it.
find_program(WEIR_JAVAC javac REQUIRED)
find_program(WEIR_MAVEN mvn REQUIRED)
file(REAL_PATH ${WEIR_JAVAC} javac)
get_filename_component(jdk ${javac}/../.. ABSOLUTE)

# In a jar, the job lies beside the bridge. Naming it as a dependency loads both into one private scope, so jobs of
# different builds can share a TaskManager. This stand-in only gives the linker that name.
add_library(weir_flink_job SHARED ${PROJECT_BINARY_DIR}/empty.c)
set_target_properties(weir_flink_job PROPERTIES NO_SONAME ON)
file(CONFIGURE OUTPUT job.options CONTENT "-soname=$ORIGIN/job.so")
target_link_options(weir_flink_job PRIVATE -Wl,@${CMAKE_CURRENT_BINARY_DIR}/job.options)

file(GLOB sources CONFIGURE_DEPENDS native/*.c)
add_library(weir_flink MODULE ${sources})
target_include_directories(weir_flink SYSTEM PRIVATE ${jdk}/include ${jdk}/include/linux)
target_link_libraries(weir_flink PRIVATE -Wl,--whole-archive weir_internal -Wl,--no-whole-archive
    -Wl,--no-as-needed $<TARGET_FILE:weir_flink_job> -Wl,--as-needed)
add_dependencies(weir_flink weir_flink_job)
# An old-style RPATH also finds the libraries of libraries. RocksDB's threads outlive a job, so its code has to stay.
target_link_options(weir_flink PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map
    -Wl,-Bsymbolic-functions -Wl,--disable-new-dtags -Wl,-z,nodelete)
# The job asks for libweir, and this is it.
target_link_options(weir_flink PRIVATE -Wl,-soname=$<TARGET_SONAME_FILE_NAME:weir_shared>)
set_target_properties(weir_flink PROPERTIES LINKER_LANGUAGE CXX BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN")

file(GLOB_RECURSE java_sources CONFIGURE_DEPENDS src/*.java)
add_custom_command(OUTPUT weir-flink.jar DEPENDS pom.xml ${java_sources}
    COMMAND ${WEIR_MAVEN} --quiet --batch-mode --file ${CMAKE_CURRENT_SOURCE_DIR}/pom.xml
        -Dweir.build=${CMAKE_CURRENT_BINARY_DIR}/maven package
    COMMAND ${CMAKE_COMMAND} -E copy maven/weir-flink.jar weir-flink.jar)

# For `weir state import-flink`. It is a module of its own, so that no job's jar carries it.
file(GLOB_RECURSE importer_sources CONFIGURE_DEPENDS importer/src/*.java)
add_custom_command(OUTPUT importer/weir-importer.jar DEPENDS importer/pom.xml ${importer_sources}
    COMMAND ${WEIR_MAVEN} --quiet --batch-mode --file ${CMAKE_CURRENT_SOURCE_DIR}/importer/pom.xml
        -Dweir.build=${CMAKE_CURRENT_BINARY_DIR}/maven-importer package
    COMMAND ${CMAKE_COMMAND} -E copy maven-importer/weir-importer.jar maven-importer/flink-state-processor-api.jar importer)
add_custom_target(flink ALL DEPENDS weir-flink.jar importer/weir-importer.jar weir_flink weir)

install(TARGETS weir_flink DESTINATION ${CMAKE_INSTALL_LIBDIR}/weir-flink)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/weir-flink.jar DESTINATION ${CMAKE_INSTALL_LIBDIR}/weir-flink)
install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/importer DESTINATION ${CMAKE_INSTALL_LIBDIR}/weir-flink)
