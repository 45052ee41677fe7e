(struct_item name: (_) @name) @type
(enum_item name: (_) @name) @type
(union_item name: (_) @name) @type
(trait_item name: (_) @name) @type
(impl_item
  type: [
    (type_identifier) @name
    (scoped_type_identifier name: (_) @name)
    (generic_type type: [(type_identifier) @name (scoped_type_identifier name: (_) @name)])
    (reference_type type: (type_identifier) @name)
  ]) @type

(function_item name: (_) @name) @definition
(function_signature_item name: (_) @name) @definition
(const_item name: (_) @name) @definition
(static_item name: (_) @name) @definition
(type_item name: (_) @name) @definition
(macro_definition name: (_) @name) @definition

(mod_item name: (_) @name) @minor
(field_declaration name: (_) @name) @minor
(enum_variant name: (_) @name) @minor

(attribute_item) @decoration
