# The dashboard is built into the library, with the system's copy of Chart.js.
find_file(WEIR_CHART_LIBRARY chart.min.js PATHS /usr/share/javascript/chart.js NO_DEFAULT_PATH REQUIRED
    DOC "chart.min.js of Chart.js 3, from the package libjs-chart.js")
file(GLOB weir_web_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/web/*)
set_source_files_properties(src/control/monitor/page.c PROPERTIES
    COMPILE_DEFINITIONS "WEIR_WEB_DIRECTORY=\"${PROJECT_SOURCE_DIR}/web\";WEIR_CHART_LIBRARY=\"${WEIR_CHART_LIBRARY}\""
    OBJECT_DEPENDS "${weir_web_files};${WEIR_CHART_LIBRARY}")
