use super::*;

#[track_caller]
fn assert_comparison(path: &str, expected: bool, pairs: &[(&str, &str)]) {
    for (a, b) in pairs {
        let (x, y) = (Tokens::from_source(path, a), Tokens::from_source(path, b));
        assert_eq!(has_same_tokens(&x.all, &y.all), expected, "{a:?} and {b:?}");
        let saved = Tokens::from_source(path, &format!("\u{feff}{}", a.replace('\n', "\r\n")));
        assert!(has_same_tokens(&x.all, &saved.all), "{a:?} with a byte order mark and CRLF");
    }
}

#[test]
fn ignores_python_formatting() {
    let pairs = [
        ("f(a,b)  # why\n", "f(\n    a,\n    b,  # noqa\n)\n"),
        ("x = 'it\\'s'\n", "x = \"it's\"\n"),
        ("x = u'a' 'b'\n", "x = \"ab\"\n"),
        ("x = 'a{' f'{b+1}'\n", "x = f\"a{{{b + 1}\"\n"),
        ("if (a and b): go()\n", "if a and \\\n  b:\n\tgo();\n"),
        ("x = (a * b) + (c)\n", "x = a * b + c\n"),
        ("for (a, b) in c: return (a, b)\n", "for a, b in c: return a, b\n"),
        ("x = 1,\n", "x = (1,)\n"),
        ("from a import b, c\n", "from a import (\n    b,\n    c,\n)\n"),
        ("with a as b, c as d: pass\n", "with (\n    a as b,\n    c as d,\n): pass\n"),
        ("with a as b: pass\n", "with (\n    a as b\n): pass\n"),
        ("class A():\n  '''Doc.\n\n  More.  '''\n", "class A:\n    \"\"\"Doc.\n\n    More.\"\"\"\n"),
        ("x = 0XFF + 1E3 + .5\n", "x = 0xff + 1e3 + 0.5\n"),
    ];
    assert_comparison("a.py", true, &pairs);
}

#[test]
fn detects_small_python_changes() {
    let pairs = [
        ("if a:\n    b()\n    c()\n", "if a:\n    b()\nc()\n"),
        ("if a:\n  if b: c()\n  else: d()\n", "if a:\n  if b: c()\nelse: d()\n"),
        ("x = (1,)\n", "x = (1)\n"),
        ("x[1,]\n", "x[1]\n"),
        ("(a,) = x\n", "(a) = x\n"),
        ("f((a, b))\n", "f(a, b)\n"),
        ("assert (a, b)\n", "assert a, b\n"),
        ("x = (a + b) * c\n", "x = a + b * c\n"),
        ("x = (await a).b\n", "x = await a.b\n"),
        ("x = not (a or b)\n", "x = not a or b\n"),
        ("x = ['a', 'b']\n", "x = ['a' 'b']\n"),
        ("x = r'\\n'\n", "x = '\\n'\n"),
        ("x = r'a\\\\'\n", "x = r'a'\n"),
        ("x = b'a'\n", "x = 'a'\n"),
        ("x = f'{a}'\n", "x = '{a}'\n"),
        ("x = f'{a = }'\n", "x = f'{a=}'\n"),
        ("x = f'{a: d}'\n", "x = f'{a:d}'\n"),
        ("x = 'a # b'\n", "x = 'a # c'\n"),
        ("x = '''a\n  b'''\n", "x = '''a\nb'''\n"),
        ("x = 1.0\n", "x = 1\n"),
        ("def f():\n  'One.'\n", "def f():\n  'Two.'\n"),
    ];
    assert_comparison("a.py", false, &pairs);
}

#[test]
fn ignores_typescript_formatting() {
    let pairs = [
        ("const f = x => g(x, 'a')\nf()\n", "const f = (x) =>\n  g(\n    x,\n    \"a\", // why\n  );\nf();\n"),
        ("x = {'a': 1.50, b: new C}", "x = { a: 1.5, b: new C(), };"),
        ("f(await g<typeof import('a')>())", "f(\n  await g<typeof import(\"a\")>(),\n);"),
        ("x = a && b || c", "x = (a && b) || c"),
        ("type A = 'a' | 'b'", "type A =\n  | \"a\"\n  | \"b\";"),
        ("interface A { a: 1, b<T>(): 2 }", "interface A {\n  a: 1;\n  b<T,>(): 2;\n}"),
        ("a()\n;[b].map(c)", "a();\n[b].map(c);"),
        ("x = `a ${b+1}\n`", "x = `a ${b + 1}\n`"),
        ("x = <a>one two <b/></a>", "x = (\n  <a>\n    one\n    two{\" \"}\n    <b />\n  </a>\n);"),
    ];
    assert_comparison("a.tsx", true, &pairs);
}

#[test]
fn detects_small_typescript_changes() {
    let pairs = [
        ("function f() { return x }", "function f() { return\nx }"),
        ("if (a) b()", "if (a); b()"),
        ("let a = 1, b = 2", "let a = 1; b = 2"),
        ("for (;a;) {}", "for (a;;) {}"),
        ("x = [a,,]", "x = [a,]"),
        ("x = (a?.b).c", "x = a?.b.c"),
        ("x = new (f(1))", "x = new f(1)"),
        ("f((a, b))", "f(a, b)"),
        ("x = () => ({})", "x = () => {}"),
        ("x = (a as B).c", "x = a as B.c"),
        ("type A = (B | C)[]", "type A = B | C[]"),
        ("x = `a  b`", "x = `a b`"),
        ("x = /a b/", "x = /ab/"),
        ("x = <a>b <c/></a>", "x = <a>b<c/></a>"),
        ("import(/* webpackIgnore: true */ a)", "import(a)"),
    ];
    assert_comparison("a.tsx", false, &pairs);
}

#[test]
fn compares_other_languages() {
    assert_comparison("a.rs", true, &[("fn f(a: u8) { g!(a) /* why */ }", "fn f(\n    a: u8,\n) {\n    g!(a,)\n}\n")]);
    let pairs = [
        ("fn f() { g() }", "fn f() { g(); }"),
        ("fn f() { (a.b)() }", "fn f() { a.b() }"),
        ("fn f() { g((a,)) }", "fn f() { g((a)) }"),
        ("type A = (B,);", "type A = (B);"),
        ("const A: &str = r#\"a \"#;", "const A: &str = r#\"a\"#;"),
    ];
    assert_comparison("a.rs", false, &pairs);
    assert_comparison(
        "a.go",
        true,
        &[("package a\nfunc f() { a(); b(1) }\n", "package a\nfunc f() {\n\ta()\n\tb(\n1,\n)\n}\n")],
    );
    assert_comparison("a.go", false, &[("//go:build linux\npackage a\n", "//go:build never\npackage a\n")]);
    assert_comparison("a.kt", false, &[("f(a, b)\n", "f(a,b)\n")]);
}

#[test]
fn compares_deep_nesting_as_text() {
    let deep =
        || Tokens::from_source("a.py", &format!("x = {}1{}\n", "(".repeat(50_000), ")".repeat(50_000))).are_lines;
    assert!(std::thread::Builder::new().stack_size(16 << 20).spawn(deep).unwrap().join().unwrap());
}
