(class_declaration name: (_) @name) @type
(struct_declaration name: (_) @name) @type
(record_declaration name: (_) @name) @type
(interface_declaration name: (_) @name) @type
(enum_declaration name: (_) @name) @type

(method_declaration name: (_) @name) @definition
(constructor_declaration name: (_) @name) @definition
(local_function_statement name: (_) @name) @definition
(delegate_declaration name: (_) @name) @definition

(property_declaration name: (_) @name) @minor
(field_declaration (variable_declaration (variable_declarator name: (_) @name))) @minor
(local_declaration_statement (variable_declaration (variable_declarator name: (_) @name))) @minor
(event_field_declaration (variable_declaration (variable_declarator name: (_) @name))) @minor
(enum_member_declaration name: (_) @name) @minor
