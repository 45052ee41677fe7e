; The capture names are explained in docs/rules.md.

[
  (identifier) (field_identifier) (shorthand_field_identifier) (type_identifier) (primitive_type) (self) (super) (crate)
] @name
[(string_literal) (raw_string_literal)] @string
"true" @true
"false" @false
[(integer_literal) (float_literal) (negative_literal) (char_literal)] @number
[(field_expression) (scoped_identifier) (scoped_type_identifier)] @member
(index_expression) @index
[(call_expression) (tuple_struct_pattern)] @call
[(struct_expression) (struct_pattern)] @construct
[(macro_invocation) (inner_attribute_item)] @macro
(token_tree) @tokens
[(array_expression) (tuple_expression) (tuple_pattern) (slice_pattern) (unit_expression)] @list
[(field_initializer) (shorthand_field_initializer) (field_pattern)] @entry
[(base_field_initializer) (remaining_field_pattern)] @spread
(captured_pattern) @alias
[(binary_expression) (unary_expression) (let_chain) (or_pattern)] @operation
(let_condition) @matches
[(parenthesized_expression) (match_pattern)] @group
(range_expression) @slice
[(range_pattern) (type_cast_expression)] @opaque
(type_arguments) @type
(let_declaration type: (_) @type)
(parameter type: (_) @type)
(field_declaration type: (_) @type)
(const_item type: (_) @type)
(static_item type: (_) @type)
(function_item return_type: (_) @type)
(function_signature_item return_type: (_) @type)
(closure_expression return_type: (_) @type)
(ordered_field_declaration_list) @positional
(ordered_field_declaration_list type: (_) @type)
(type_parameter) @generic
(where_predicate) @generic.bound
(function_type) @signature

[(let_declaration) (const_item) (static_item) (field_declaration)] @declare
(enum_variant) @variant
(let_declaration alternative: (_) @else)
(type_item) @declare.type
(assignment_expression) @assign
(compound_assignment_expr) @update
[(function_item) (function_signature_item) (macro_definition)] @function
(closure_expression) @lambda
[(parameters) (closure_parameters)] @parameters
(parameter) @parameter
[(struct_item) (enum_item)] @class
(trait_item) @interface
(impl_item) @impl
(mod_item) @module
(attribute_item) @decorator

(block) @block.value
[(declaration_list) (field_declaration_list) (enum_variant_list)] @block
(if_expression) @if
(match_expression) @match
(match_arm) @case
(match_pattern condition: (_) @filter)
(for_expression) @for
[(while_expression) (loop_expression)] @loop
(return_expression) @return
[(break_expression) (continue_expression)] @exit

(use_declaration) @use
(scoped_use_list) @use.prefixed
(use_list) @list
(use_as_clause) @import.item
(use_wildcard) @import.all

[(const_parameter) (lifetime) (label) (token_tree_pattern) (extern_crate_declaration)] @skip
(visibility_modifier) @public
(visibility_modifier "(" @is.private)
(token_tree "default" @name)
"_" @name
(ERROR) @broken

"&&" @is.and
"||" @is.or
"!" @is.not
"==" @is.equal
"!=" @is.unequal
">" @is.greater
"-" @is.minus
"|" @is.union
