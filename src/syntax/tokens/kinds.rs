//! The role of each node kind in the normal form, for all of the grammars.
//!
//! A kind that is not listed is kept as it is written, so an omission can only make code look changed.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NodeShape {
    /// Its children are statements or members.
    Block,
    /// It continues a statement, as `else` does.
    Clause,
    Decorator,
    Comment,
    Parentheses,
    /// An expression or a type that parentheses can bound.
    Operator,
    /// An expression or a type that parentheses add nothing to.
    Atom,
    /// A Python tuple, whose commas make it one and whose parentheses are optional.
    Tuple,
    Other,
}

#[rustfmt::skip]
pub fn get_shape(kind: &str) -> NodeShape {
    match kind {
        "module" | "program" | "source_file" | "compilation_unit" | "block" | "statement_block" | "statement_list"
        | "class_body" | "interface_body" | "constructor_body" | "object_type" | "declaration_list" | "match_block"
        | "switch_body" | "switch_case" | "switch_default" | "switch_block" | "switch_section" => NodeShape::Block,

        "else_clause" | "elif_clause" | "except_clause" | "catch_clause" | "finally_clause" => NodeShape::Clause,

        "decorator" | "attribute_item" | "attribute_list" | "annotation" | "marker_annotation" => NodeShape::Decorator,

        "comment" | "line_comment" | "block_comment" | "html_comment" | "line_continuation" => NodeShape::Comment,

        "parenthesized_expression" | "parenthesized_type" => NodeShape::Parentheses,

        "binary_operator" | "boolean_operator" | "comparison_operator" | "not_operator" | "unary_operator" | "await"
        | "yield" | "lambda" | "named_expression" | "conditional_expression" | "binary_expression"
        | "unary_expression" | "update_expression" | "ternary_expression" | "await_expression" | "yield_expression"
        | "assignment_expression" | "augmented_assignment_expression" | "sequence_expression" | "new_expression"
        | "arrow_function" | "function_expression" | "object" | "as_expression" | "satisfies_expression"
        | "type_assertion" | "union_type" | "intersection_type" | "function_type" | "constructor_type"
        | "conditional_type" | "index_type_query" | "type_query" | "infer_type" | "readonly_type"
        | "type_cast_expression" | "reference_expression" | "range_expression" | "closure_expression" => NodeShape::Operator,

        "identifier" | "this" | "true" | "false" | "none" | "null" | "undefined" | "ellipsis" | "integer" | "float"
        | "number" | "string" | "concatenated_string" | "template_string" | "regex" | "call" | "call_expression"
        | "attribute" | "member_expression" | "field_expression" | "selector_expression" | "subscript"
        | "subscript_expression" | "non_null_expression" | "list" | "set" | "dictionary" | "array"
        | "list_comprehension" | "set_comprehension" | "dictionary_comprehension" | "generator_expression"
        | "as_pattern" | "jsx_element" | "jsx_self_closing_element" | "type_identifier" | "predefined_type"
        | "generic_type" | "literal_type" | "array_type" | "lookup_type" | "integer_literal"
        | "string_literal" => NodeShape::Atom,

        "tuple" | "expression_list" | "pattern_list" | "tuple_pattern" => NodeShape::Tuple,

        _ => NodeShape::Other,
    }
}

/// Whether a node of this kind runs its branches only under what its other children say.
#[rustfmt::skip]
pub fn is_conditional(kind: &str) -> bool {
    matches!(
        kind,
        "if_statement" | "if_expression" | "elif_clause" | "ternary_expression" | "conditional_expression"
        | "while_statement" | "while_expression" | "do_statement" | "for_statement" | "for_in_statement"
        | "for_expression" | "foreach_statement" | "enhanced_for_statement" | "except_clause" | "catch_clause"
        | "match_statement" | "match_expression" | "match_arm" | "case_clause" | "switch_statement"
        | "switch_expression" | "switch_case" | "switch_default" | "expression_case" | "type_case"
        | "list_comprehension" | "set_comprehension" | "dictionary_comprehension" | "generator_expression"
    )
}

/// Whether the child in `field` of a conditional `parent` is a branch, and not part of the condition.
pub fn is_branch(parent: &str, field: &str, child: &str) -> bool {
    matches!(field, "consequence" | "alternative" | "body")
        || matches!(child, "block" | "statement_list" | "else_clause")
        || (parent, field) == ("match_arm", "value")
}

/// Returns the field that receives a value and the field of that value, such as a callee and its arguments.
pub fn get_receiver_fields(kind: &str) -> Option<(&'static str, &'static str)> {
    Some(match kind {
        "call" | "call_expression" | "invocation_expression" => ("function", "arguments"),
        "new_expression" => ("constructor", "arguments"),
        "keyword_argument" | "variable_declarator" | "public_field_definition" => ("name", "value"),
        "pair" => ("key", "value"),
        "assignment" | "assignment_expression" => ("left", "right"),
        "struct_expression" => ("name", "body"),
        "field_initializer" => ("field", "value"),
        _ => return None,
    })
}

/// Whether a comma after an only element makes a tuple of it.
pub fn allows_singleton_tuple(kind: &str, parent: &str) -> bool {
    matches!(kind, "subscript" | "type_parameter" | "expression_statement" | "tuple_expression")
        || (kind, parent) == ("token_tree", "token_tree")
}

/// Whether a comment tells the compiler or the bundler what to build. Those for linters and type checkers do not.
pub fn is_directive(comment: &str) -> bool {
    let openings = ["#!", "//go:", "// +build", "/// <reference", "# -*- coding", "# coding"];
    openings.iter().any(|opening| comment.starts_with(opening))
        || comment.len() < 100 && ["@jsx", "webpackIgnore", "@vite-ignore"].iter().any(|word| comment.contains(word))
}
