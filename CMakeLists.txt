cmake_minimum_required(VERSION 3.20)
project(weir VERSION 0.1.0 DESCRIPTION "A stateful stream processor" LANGUAGES C CXX)

option(WEIR_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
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
if(WEIR_SANITIZE)
    add_compile_options(-fsanitize=${WEIR_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${WEIR_SANITIZE})
endif()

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

if(WEIR_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
