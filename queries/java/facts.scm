; The capture names are explained in docs/rules.md.

[
  (identifier) (type_identifier) (this) (super) (boolean_type) (integral_type) (floating_point_type) (void_type)
  (underscore_pattern)
] @name
(string_literal) @string
(true) @true
(false) @false
(null_literal) @null
[
  (decimal_integer_literal) (hex_integer_literal) (octal_integer_literal) (binary_integer_literal)
  (decimal_floating_point_literal) (hex_floating_point_literal) (character_literal)
] @number
[(field_access) (scoped_identifier) (scoped_type_identifier)] @member
(method_reference) @binding
(class_literal) @macro
(array_access) @index
[(method_invocation) (explicit_constructor_invocation)] @call
(object_creation_expression) @construct
[(argument_list) (annotation_argument_list)] @arguments
(element_value_pair) @entry
[(array_initializer) (element_value_array_initializer)] @list
(array_creation_expression) @initializer
[(binary_expression) (unary_expression)] @operation
(instanceof_expression) @matches
[(type_pattern) (record_pattern) (record_pattern_component)] @pattern
(parenthesized_expression) @group
(cast_expression) @cast
[(generic_type) (array_type) (type_arguments) (catch_type)] @type
(field_declaration type: (_) @type)
(constant_declaration type: (_) @type)
(local_variable_declaration type: (_) @type)
(formal_parameter type: (_) @type)
(method_declaration type: (_) @type)
(enhanced_for_statement type: (_) @type)
(resource type: (_) @type)
(cast_expression type: (_) @type)
(type_parameter) @generic

[(local_variable_declaration) (resource) (catch_formal_parameter)] @declare
[(field_declaration) (constant_declaration)] @field
(variable_declarator) @declarator
(enum_constant) @variant
(assignment_expression) @assign
(update_expression) @update
(method_declaration) @function
[(constructor_declaration) (compact_constructor_declaration) (static_initializer)] @constructor
(lambda_expression) @lambda
[(formal_parameters) (inferred_parameters)] @parameters
[(formal_parameter) (spread_parameter)] @parameter
[(class_declaration) (enum_declaration) (record_declaration)] @class
(interface_declaration) @interface
[(superclass) (super_interfaces) (extends_interfaces)] @bases
[(annotation) (marker_annotation)] @decorator
["public" "protected" "final" "static"] @keyword

[(block) (constructor_body) (class_body) (interface_body) (enum_body)] @block
[(if_statement) (ternary_expression)] @if
(switch_expression) @match
[(switch_block_statement_group) (switch_rule)] @case
(switch_label) @constant
(guard) @filter
(enhanced_for_statement) @for
[(for_statement) (while_statement) (do_statement)] @loop
[(try_statement) (try_with_resources_statement)] @sequence
(catch_clause) @catch
(return_statement) @return
(yield_statement) @yield
(throw_statement) @throw
[(break_statement) (continue_statement)] @exit

(import_declaration) @import
(asterisk) @import.all
[
  (package_declaration) (module_declaration) (annotation_type_declaration) (throws) (permits) (receiver_parameter)
  (assert_statement)
] @skip
(ERROR) @broken

"&&" @is.and
"||" @is.or
"!" @is.not
"==" @is.equal
"!=" @is.unequal
">" @is.greater
"-" @is.minus
