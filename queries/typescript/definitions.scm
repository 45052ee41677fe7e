(class_declaration name: (_) @name) @type
(abstract_class_declaration name: (_) @name) @type
(class name: (_) @name) @type
(variable_declarator name: (identifier) @name value: (class)) @type
(interface_declaration name: (_) @name) @type
(enum_declaration name: (_) @name) @type

(function_declaration name: (_) @name) @definition
(generator_function_declaration name: (_) @name) @definition
(function_signature name: (_) @name) @definition
(method_definition name: (_) @name) @definition
(method_signature name: (_) @name) @definition
(abstract_method_signature name: (_) @name) @definition
(type_alias_declaration name: (_) @name) @definition
(public_field_definition name: (_) @name value: [(arrow_function) (function_expression)]) @definition
(variable_declarator name: (identifier) @name value: [(arrow_function) (function_expression)]) @definition
(program (_ (variable_declarator name: (identifier) @name) @definition))
(export_statement (_ (variable_declarator name: (identifier) @name) @definition))

(variable_declarator name: (identifier) @name) @minor
(public_field_definition name: (_) @name) @minor
(property_signature name: (_) @name) @minor
(internal_module name: (_) @name) @minor
(function_expression name: (_) @name) @minor
(pair key: (property_identifier) @name value: [(arrow_function) (function_expression)]) @minor
(assignment_expression
  left: (member_expression property: (_) @name)
  right: [(arrow_function) (function_expression)]) @minor

; The registry's own scripts take a line like `register("x", () => {` for a method, and have cited such calls.
((expression_statement (call_expression function: (identifier) @name)) @minor
  (#match? @minor "^[^\\n]*[{]\\r?\\n"))

(decorator) @decoration
