; The capture names are explained in docs/rules.md.

[(identifier) (implicit_parameter) (predefined_type) (discard) "this" "base"] @name
[(string_literal) (verbatim_string_literal) (raw_string_literal) (interpolated_string_expression)] @string
"true" @true
"false" @false
[(null_literal) (default_expression)] @null
[(integer_literal) (real_literal) (character_literal)] @number
[(member_access_expression) (qualified_name)] @member
(conditional_access_expression) @chain
[(member_binding_expression) (element_binding_expression)] @binding
(typeof_expression) @macro
(element_access_expression) @index
(range_expression) @slice
[(invocation_expression) (constructor_initializer)] @call
[(object_creation_expression) (implicit_object_creation_expression) (with_expression)] @construct
[(argument_list) (attribute_argument_list)] @arguments
[(argument) (attribute_argument) (with_initializer) (subpattern)] @entry
(initializer_expression) @initializer
(anonymous_object_creation_expression) @record
[(collection_expression) (tuple_expression) (parenthesized_variable_designation) (list_pattern)] @list
[(array_creation_expression) (implicit_array_creation_expression)] @element
(spread_element) @spread
(query_expression) @comprehension
[(binary_expression) (prefix_unary_expression) (postfix_unary_expression) (or_pattern) (negated_pattern)] @operation
[(is_expression) (is_pattern_expression)] @matches
(constant_pattern) @constant
[(declaration_pattern) (recursive_pattern) (type_pattern)] @pattern
[(positional_pattern_clause) (property_pattern_clause)] @positional
[(relational_pattern) (sizeof_expression) (stackalloc_expression)] @opaque
[(parenthesized_expression) (interpolation) (arrow_expression_clause) (and_pattern)] @group
[(cast_expression) (as_expression)] @cast
[(type_argument_list) (nullable_type) (array_type) (tuple_type) (implicit_type)] @type
(variable_declaration type: (_) @type)
(parameter type: (_) @type)
(receiver_parameter type: (_) @type)
(method_declaration returns: (_) @type)
(local_function_statement type: (_) @type)
(property_declaration type: (_) @type)
(foreach_statement type: (_) @type)
(cast_expression type: (_) @type)
(as_expression right: (_) @type)
(declaration_expression type: (_) @type)
(declaration_pattern type: (_) @type)
(recursive_pattern type: (_) @type)
(catch_declaration type: (_) @type)
(type_parameter) @generic
(type_parameter_constraints_clause) @generic.bound

[(variable_declaration) (catch_declaration) (declaration_expression)] @declare
[(variable_declarator) (let_clause)] @declarator
[(field_declaration) (event_field_declaration)] @field
(property_declaration) @property
(accessor_declaration) @accessor
(enum_member_declaration) @variant
(delegate_declaration) @declare.type
(assignment_expression) @assign
[(method_declaration) (local_function_statement)] @function
(constructor_declaration) @constructor
[
  (indexer_declaration) (event_declaration) (operator_declaration) (conversion_operator_declaration)
  (destructor_declaration)
] @scope
[(lambda_expression) (anonymous_method_expression)] @lambda
[(parameter_list) (bracketed_parameter_list)] @parameters
[(parameter) (receiver_parameter)] @parameter
[(class_declaration) (struct_declaration) (record_declaration) (enum_declaration)] @class
(interface_declaration) @interface
(extension_declaration) @impl
(base_list) @bases
(attribute) @decorator
(modifier) @keyword

[(block) (declaration_list) (enum_member_declaration_list)] @block
[(if_statement) (conditional_expression)] @if
[(switch_statement) (switch_expression)] @match
[(switch_section) (switch_expression_arm)] @case
[(when_clause) (where_clause)] @filter
[(foreach_statement) (from_clause)] @for
[(for_statement) (while_statement) (do_statement)] @loop
[(try_statement) (using_statement) (lock_statement)] @sequence
(catch_clause) @catch
(return_statement) @return
(yield_statement) @yield
[(throw_statement) (throw_expression)] @throw
[(break_statement) (continue_statement) (goto_statement)] @exit

(using_directive) @import
[(namespace_declaration) (file_scoped_namespace_declaration)] @module
[
  (global_attribute) (extern_alias_directive) (explicit_interface_specifier) (array_rank_specifier) (preproc_if)
  (preproc_pragma)
] @skip
(ERROR) @broken

"&&" @is.and
"||" @is.or
["??" "??=" "+="] @is.coalesce
["!" "not"] @is.not
"==" @is.equal
"!=" @is.unequal
">" @is.greater
"-" @is.minus
