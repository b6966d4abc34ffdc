# A project outside Weir, which makes a program and a library of one job.
cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES C)

if(WEIR_URL)
    include(FetchContent)
    FetchContent_Declare(weir GIT_REPOSITORY ${WEIR_URL} GIT_TAG ${WEIR_COMMIT})
    FetchContent_MakeAvailable(weir)
else()
    find_package(weir 0.1 REQUIRED)
endif()

add_executable(totals job.c)
target_link_libraries(totals weir::main)

add_library(job MODULE job.c)
target_link_libraries(job weir::weir)
