; The capture names are explained in docs/rules.md.

[(identifier) (field_identifier) (type_identifier) (package_identifier) (blank_identifier) (dot)] @name
[(interpreted_string_literal) (raw_string_literal)] @string
(true) @true
(false) @false
(nil) @null
[(int_literal) (float_literal) (imaginary_literal) (rune_literal) (iota)] @number
[(selector_expression) (qualified_type)] @member
(index_expression) @index
(slice_expression) @slice
(call_expression) @call
(composite_literal) @construct
(literal_value) @record
(keyed_element) @pair
(variadic_argument) @spread
(expression_list) @list
[(binary_expression) (unary_expression)] @operation
[(parenthesized_expression) (type_conversion_expression)] @group
(type_assertion_expression) @cast
; Not `@type`, which would enclose a parameter that has the same range.
[
  (pointer_type) (slice_type) (map_type) (array_type) (implicit_length_array_type) (channel_type) (generic_type)
  (type_arguments) (type_elem)
] @element
(var_spec type: (_) @type)
(const_spec type: (_) @type)
(function_type) @signature
(type_parameter_declaration) @generic

[(var_spec) (const_spec)] @declare
[(short_var_declaration) (assignment_statement) (receive_statement)] @assign
[(inc_statement) (dec_statement)] @update
(send_statement) @yield
[(type_spec) (type_alias)] @declare.type
(struct_type) @class
(interface_type) @interface
(field_declaration) @field
[(function_declaration) (method_elem)] @function
(method_declaration) @impl
(func_literal) @lambda
(parameter_list) @parameters
[(parameter_declaration) (variadic_parameter_declaration)] @parameter

(block) @block
(if_statement) @if
[(expression_switch_statement) (type_switch_statement) (select_statement)] @match
[(expression_case) (type_case)] @case
[(default_case) (communication_case)] @else
(for_statement) @loop
(range_clause) @for
(return_statement) @return
[(break_statement) (continue_statement)] @exit

(import_spec) @import.item
(package_clause) @skip
(ERROR) @broken

"&&" @is.and
"||" @is.or
"!" @is.not
"==" @is.equal
"!=" @is.unequal
">" @is.greater
"-" @is.minus
