# The flame graph's style sheet and script become string constants.
flame_assets = configuration_data()
foreach name, file : {'FLAME_STYLE': 'flame.css', 'FLAME_SCRIPT': 'flame.js'}
  text = import('fs').read(file).replace('\\', '\\\\').replace('"', '\\"').replace('\n', '\\n')
  flame_assets.set(name, '"' + text + '"')
endforeach
configure_file(output: 'flame_assets.h', configuration: flame_assets)

tui_sources += files('calls.c', 'comparison.c', 'diff.c', 'flame.c', 'heading.c', 'json.c',
                     'json_stream.c', 'report.c', 'rows.c', 'text_table.c', 'views.c')
tui_sources += files('probes.c', 'probes_json.c')
tui_deps += jansson
