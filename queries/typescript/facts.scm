; The capture names are explained in docs/rules.md.

[
  (identifier) (property_identifier) (private_property_identifier) (type_identifier) (predefined_type)
  (shorthand_property_identifier) (shorthand_property_identifier_pattern) (this) (super)
] @name
[(string) (template_string)] @string
(true) @true
(false) @false
[(null) (undefined)] @null
(number) @number
[(member_expression) (nested_type_identifier) (nested_identifier) (lookup_type)] @member
(subscript_expression) @index
[(call_expression) (new_expression)] @call
(import) @name
[(object) (object_pattern)] @record
[(array) (array_pattern)] @list
[(pair) (pair_pattern)] @entry
[(object_assignment_pattern) (assignment_pattern)] @parameter
[(spread_element) (rest_pattern)] @spread
[(binary_expression) (unary_expression)] @operation
[(parenthesized_expression) (computed_property_name) (sequence_expression) (template_substitution)] @group
[(as_expression) (satisfies_expression)] @cast
[(regex) (meta_property)] @opaque
[(type_annotation) (type_arguments) (implements_clause) (extends_type_clause)] @type
[(asserts_annotation) (type_predicate_annotation)] @skip
(function_type) @signature
(type_parameter) @generic

(variable_declarator) @declare
[(assignment_expression)] @assign
[(augmented_assignment_expression) (update_expression)] @update
(type_alias_declaration) @declare.type
[(public_field_definition) (property_signature)] @declare
(enum_assignment) @variant
(enum_body name: (_) @variant)
[
  (function_declaration) (generator_function_declaration) (method_definition) (method_signature)
  (abstract_method_signature)
] @function
[(arrow_function) (function_expression) (generator_function)] @lambda
(formal_parameters) @parameters
[(required_parameter) (optional_parameter)] @parameter
[(class_declaration) (abstract_class_declaration) (class) (enum_declaration)] @class
(internal_module) @module
[(interface_declaration) (object_type)] @interface
(class_heritage) @bases
(decorator) @decorator

[(statement_block) (class_body) (interface_body) (enum_body)] @block
[(if_statement) (ternary_expression)] @if
(switch_statement) @match
(switch_case) @case
(switch_default) @else
(for_in_statement) @for
[(for_statement) (while_statement) (do_statement)] @loop
(catch_clause) @catch
(try_statement) @sequence
(return_statement) @return
(yield_expression) @yield
(throw_statement) @throw
[(break_statement) (continue_statement)] @exit

(import_statement) @import
(export_statement) @export
[(import_specifier) (export_specifier)] @import.item
[(namespace_import) (namespace_export)] @import.all

[(construct_signature) (function_signature) (ambient_declaration) (index_signature) (call_signature)] @skip
; `typeof C` is the class, not an instance of it.
(type_annotation (type_query) @skip)
(ERROR) @broken

"&&" @is.and
"||" @is.or
["??" "??=" "||=" "&&="] @is.coalesce
"!" @is.not
["==" "==="] @is.equal
["!=" "!=="] @is.unequal
">" @is.greater
"-" @is.minus
(union_type "|" @is.union)
(intersection_type "&" @is.union)
"in" @is.in
"instanceof" @is.instance
"typeof" @is.typeof
"void" @is.void
"?" @is.optional
"get" @is.getter
"default" @is.default
["private" "protected"] @is.private
[(accessibility_modifier) "readonly"] @is.field
