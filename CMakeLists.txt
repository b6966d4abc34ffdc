cmake_minimum_required(VERSION 3.21)
project(weir VERSION 0.1.0 DESCRIPTION "A stateful stream processor" LANGUAGES C CXX)

option(WEIR_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(WEIR_INSTALL "Add the install and package targets" ${PROJECT_IS_TOP_LEVEL})
option(WEIR_FLINK "Build the bridge to Flink, which needs a JDK and Maven" OFF)
option(WEIR_WERROR "Treat warnings as errors" OFF)
set(WEIR_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
# Assertions guard stored state, so optimised builds keep them.
set(CMAKE_C_FLAGS_RELEASE "-O2 -g1")
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -g1")
set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wvla $<$<BOOL:${WEIR_WERROR}>:-Werror>)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    add_compile_options(-mprfchw) # Prefetches for writing. Processors without the instruction ignore it.
    add_compile_options(-mtune=skylake) # The default clears small structs with `rep stos`, which is slow to start.
endif()
if(WEIR_SANITIZE)
    add_compile_options(-fsanitize=${WEIR_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${WEIR_SANITIZE})
endif()

include(GNUInstallDirs)
include(cmake/dependencies.cmake)

# Tests link the static library, so that they reach its internals and load only the libraries that they use.
file(GLOB_RECURSE weir_sources CONFIGURE_DEPENDS src/*.c src/*.cc)
list(FILTER weir_sources EXCLUDE REGEX "/src/cli/(job_)?main\\.c$")
add_library(weir_internal STATIC ${weir_sources})
target_include_directories(weir_internal PUBLIC include src)
target_compile_definitions(weir_internal PUBLIC _GNU_SOURCE)
target_compile_options(weir_internal PRIVATE -fvisibility=hidden -fno-semantic-interposition)
target_link_libraries(weir_internal PUBLIC ${weir_dependencies})
target_link_options(weir_internal PUBLIC -Wl,--as-needed)
include(cmake/web.cmake)

file(RELATIVE_PATH include_from_library ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set_source_files_properties(src/cli/compiler.c PROPERTIES
    COMPILE_DEFINITIONS WEIR_INCLUDE_FROM_LIBRARY="${include_from_library}")
# `weir run` finds the headers beside the library.
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include SYMBOLIC)

file(STRINGS include/weir/common.h abi_version REGEX "define WEIR_ABI_VERSION")
string(REGEX MATCH "[0-9]+" abi_version "${abi_version}")
file(CONFIGURE OUTPUT empty.c CONTENT "")
add_library(weir_shared SHARED ${PROJECT_BINARY_DIR}/empty.c)
add_library(weir::weir ALIAS weir_shared)
target_include_directories(weir_shared PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(weir_shared PRIVATE -Wl,--whole-archive weir_internal -Wl,--no-whole-archive)
target_link_options(weir_shared PRIVATE -Wl,--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map -Wl,-Bsymbolic-functions)
set_target_properties(weir_shared PROPERTIES OUTPUT_NAME weir SOVERSION ${abi_version} LINKER_LANGUAGE CXX
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_library(weir_main STATIC src/cli/job_main.c)
add_library(weir::main ALIAS weir_main)
target_link_libraries(weir_main PUBLIC weir_shared)

add_executable(weir src/cli/main.c)
add_executable(weir::cli ALIAS weir)
target_include_directories(weir PRIVATE src)
target_link_libraries(weir PRIVATE weir_shared)

if(WEIR_FLINK)
    add_subdirectory(flink)
endif()
if(WEIR_INSTALL)
    include(cmake/install.cmake)
endif()
if(WEIR_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
