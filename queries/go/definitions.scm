(type_spec name: (_) @name) @type

(function_declaration name: (_) @name) @definition
(method_declaration name: (_) @name) @definition
(type_alias name: (_) @name) @definition
(const_spec name: (identifier) @name) @definition
(var_spec name: (identifier) @name) @definition

(method_elem name: (_) @name) @minor
(field_declaration name: (_) @name) @minor
(short_var_declaration left: (expression_list (identifier) @name)) @minor
