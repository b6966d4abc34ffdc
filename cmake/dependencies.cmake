find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

set(weir_dependencies Threads::Threads m)

function(weir_require module)
    pkg_check_modules(${module} REQUIRED IMPORTED_TARGET GLOBAL ${module})
    set(weir_dependencies ${weir_dependencies} PkgConfig::${module} PARENT_SCOPE)
endfunction()

weir_require(libxxhash)
weir_require(liblz4)
weir_require(libzstd)
weir_require(rocksdb)
weir_require(zlib)
weir_require(yaml-0.1)
weir_require(libmicrohttpd)
weir_require(simdjson)

find_package(dragonbox REQUIRED)
find_library(WEIR_CCTZ_LIBRARY cctz REQUIRED)
list(APPEND weir_dependencies dragonbox::dragonbox ${WEIR_CCTZ_LIBRARY})
weir_require(libcurl)
weir_require(expat)
