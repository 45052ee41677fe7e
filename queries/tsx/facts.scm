; Added to ../typescript/facts.scm for files that may hold JSX.

(jsx_element) @markup
[(jsx_opening_element) (jsx_self_closing_element)] @element
(jsx_attribute) @entry
(jsx_closing_element) @skip
