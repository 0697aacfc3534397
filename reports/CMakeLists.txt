add_layer(reports USES history LIBRARIES absl::strings nlohmann_json::nlohmann_json pugixml::pugixml
                                         simdjson::simdjson)

embed_files(faultline_reports get_common_page_files html/page.html html/page.css html/dom.js)
embed_files(faultline_reports get_index_page_files index/index.css)

# In the order they load.
set(web report.css diagrams.css model.js summary.js witness.js timeline.js sequence.js cycle.js
        steps.js history.js plots.js charts.js main.js)
list(TRANSFORM web PREPEND run/web/)
set(uplot ${PROJECT_SOURCE_DIR}/third_party/uplot)
embed_files(faultline_reports get_run_page_files ${uplot}/uPlot.min.css ${uplot}/uPlot.iife.min.js ${web})
embed_files(faultline_reports get_ring_page_files ring/ring.css ring/ring_diagram.js ring/ring.js)
embed_files(faultline_reports get_matrix_page_files matrix/matrix.css matrix/staleness.js matrix/matrix.js)
