(class_definition name: (identifier) @name) @type
(function_definition name: (identifier) @name) @definition
(module (expression_statement (assignment left: (identifier) @name) @definition) (#match? @name "^[A-Z][A-Z0-9_]*$"))

(module (expression_statement (assignment left: (identifier) @name) @minor))
(class_definition body: (block (expression_statement (assignment left: (identifier) @name) @minor)))
(type_alias_statement left: (type (identifier) @name)) @minor

(decorator) @decoration
