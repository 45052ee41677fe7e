(variable_declaration . (identifier) @name [(struct_declaration) (enum_declaration) (union_declaration)]) @type

(function_declaration name: (_) @name) @definition
(source_file (variable_declaration . (identifier) @name) @definition)

(variable_declaration ["const" "var"] . (identifier) @name) @minor
