; The capture names are explained in docs/rules.md.

(identifier) @name
(string) @string
(interpolation) @group
(true) @true
(false) @false
(none) @null
[(integer) (float)] @number
[(attribute) (dotted_name) (member_type)] @member
(subscript) @index
(slice) @slice
[(call) (class_pattern)] @call
[(dictionary) (dict_pattern)] @record
[(list) (tuple) (set) (expression_list) (pattern_list) (tuple_pattern) (list_pattern)] @list
[(list_comprehension) (set_comprehension) (generator_expression) (dictionary_comprehension)] @comprehension
[(keyword_argument) (keyword_pattern)] @entry
(pair) @pair
[(list_splat) (dictionary_splat) (list_splat_pattern) (splat_pattern) (keyword_separator)] @spread
(dictionary_splat_pattern) @spread @is.keyword
[(boolean_operator) (comparison_operator) (binary_operator) (unary_operator) (not_operator) (union_pattern)] @operation
[(parenthesized_expression) (case_pattern)] @group
[(concatenated_string) (assert_statement)] @opaque
(type) @type

[(assignment) (named_expression) (type_alias_statement)] @bind
(augmented_assignment) @update
(as_pattern) @alias
[(global_statement) (nonlocal_statement)] @outer
(function_definition) @function
(lambda) @lambda
[(parameters) (lambda_parameters)] @parameters
[(typed_parameter) (default_parameter) (typed_default_parameter)] @parameter
(class_definition) @class
(decorator) @decorator

(block) @block
[(if_statement) (elif_clause)] @if
(conditional_expression) @if.reversed
(match_statement) @match
(case_clause) @case
(if_clause) @filter
[(for_statement) (for_in_clause)] @for
(while_statement) @loop
(except_clause) @catch
[(try_statement) (with_statement)] @sequence
(return_statement) @return
(yield) @yield
(raise_statement) @throw
[(break_statement) (continue_statement)] @exit

(import_statement) @import.module
(import_from_statement) @import.from
(aliased_import) @import.item
(wildcard_import) @import.all
(relative_import) @name

[(delete_statement) (future_import_statement)] @skip
(ERROR) @broken

"and" @is.and
"or" @is.or
"not" @is.not
["==" "is"] @is.equal
["!=" "is not"] @is.unequal
">" @is.greater
"-" @is.minus
"in" @is.in
"not in" @is.not-in
"|" @is.union
