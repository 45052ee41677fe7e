//! What manifests and lockfiles say of a dependency, however they were saved.

use mcp_evidence::testing::Ecosystem::{self, Cargo, Go, Maven, Npm, Nuget, Pypi};
use mcp_evidence::testing::{FetchOptions, Snapshot, Source};
use mcp_evidence::testing::{Manifests, satisfies_requirement};
use proptest::prelude::*;

use crate::support::Sandbox;

type Files<'a> = &'a [(&'a str, &'a str)];

fn create_snapshot(files: Files, save: impl Fn(&str) -> String) -> (Sandbox, Snapshot) {
    let sandbox = Sandbox::new();
    files.iter().for_each(|(path, text)| sandbox.write_file(path, save(text)));
    let snapshot =
        Source::open_path(&sandbox.get_path(""), FetchOptions::default()).unwrap().load_snapshot(None).unwrap();
    (sandbox, snapshot)
}

/// What is known of the dependency `sdk` (`@s/sdk` in npm, `s:sdk` in Maven) in `app/src`: `declared = resolved [patched] | places`.
fn describe_dependency(snapshot: &Snapshot, ecosystem: Ecosystem) -> String {
    let name = match ecosystem {
        Npm => "@s/sdk",
        Maven => "s:sdk",
        _ => "sdk",
    };
    Manifests::new(snapshot, |_| true).find_dependency("app/src/client", ecosystem, &[name.into()]).map_or(
        "none".into(),
        |found| {
            let locations: Vec<_> = found.lines.iter().map(|(path, line)| format!("{path}:{line}")).collect();
            let [declared, resolved] = [found.declared, found.resolved].map(|text| text.unwrap_or("?".into()));
            format!("{declared} = {resolved}{} | {}", if found.patched { " patched" } else { "" }, locations.join(" "))
        },
    )
}

#[track_caller]
fn check_dependency(ecosystem: Ecosystem, files: Files, expected: &str) {
    let forms: [fn(&str) -> String; 5] = [
        str::to_owned,
        |text| text.replace('\n', "\r"),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")),
        |text| {
            text.lines().map(|line| format!("{}{line}\n", " ".repeat(line.len() - line.trim_start().len()))).collect()
        },
        |text| text.trim_end().to_owned(),
    ];
    for (index, form) in forms.iter().enumerate() {
        assert_eq!(describe_dependency(&create_snapshot(files, form).1, ecosystem), expected, "saved form {index}");
    }
}

const PYPROJECT: (&str, &str) = (
    "app/pyproject.toml",
    "[project]\nname = 'app'\ndependencies = [\n  'sdk-extra',\n  'SDK[cli] >=1, <2; os_name==\"nt\"',\n]\n",
);
const UV_LOCK: &str = "[[package]]\nname = \"app\"\nversion = \"1.9\"\ndependencies = [\n  { name = \"sdk\" },\n]\n\n\
    [[package]]\nname = \"sdk\"\nversion = \"1.5\"\nsource = { registry = \"r\" }\n\n[[package]]\nname = \"sdk\"\nversion = \"2.0\"\n";

#[test]
fn pipenv_scripts_named_locks_and_constraints_give_pins() {
    let pipfile = ("Pipfile", "[packages]\nSDK = { version = '>=1', extras = ['cli'] }\n");
    let pipfile_lock = ("Pipfile.lock", "{\"default\": {\n\"sdk\": {\"version\": \"==1.4\"}}}\n");
    check_dependency(Pypi, &[pipfile, pipfile_lock], ">=1 = 1.4 | Pipfile:2 Pipfile.lock:2");
    let script = ("app/src/client", "# /// script\n# dependencies = [\n#   \"sdk==1.3; os_name=='nt'\",\n# ]\n# ///\n");
    check_dependency(Pypi, &[script, PYPROJECT], "==1.3 = ? | app/src/client:3");
    let named_lock = ("app/pylock.prod.toml", "[[packages]]\nname = 'sdk'\nversion = '1.6'\n");
    check_dependency(Pypi, &[PYPROJECT, named_lock], ">=1, <2 = 1.6 | app/pyproject.toml:5 app/pylock.prod.toml:3");
    let constraints = ("constraints-3.12.txt", "other==1\nsdk==1.7\n");
    check_dependency(Pypi, &[PYPROJECT, constraints], ">=1, <2 = 1.7 | app/pyproject.toml:5 constraints-3.12.txt:2");
    check_dependency(Pypi, &[("constraints.txt", "sdk>=1\n")], "none");
}

#[test]
fn deno_gives_pins() {
    let config = ("deno.json", "{\"imports\": {\n\"peer/\": \"npm:/@s/sdk@^1.2/\"}}\n");
    let lock =
        ("deno.lock", "{\"specifiers\": {\n\"npm:@s/sdk@^1.2\": \"1.4.0_zod@3.0.0\",\n\"npm:@s/sdk@2\": \"2.1.0\"}}\n");
    check_dependency(Npm, &[config, lock], "^1.2 = 1.4.0 | deno.json:2 deno.lock:2");
    let script = ("app/src/client", "\nimport { Client } from 'npm:@s/sdk@2/client.js';\n");
    check_dependency(Npm, &[script, lock], "2 = 2.1.0 | app/src/client:2 deno.lock:3");
}

#[test]
fn lockfiles_give_transitive_dependencies() {
    let toml = |entry: fn(&str) -> String| {
        let package = |name, rest| format!("[[package]]\nname = '{name}'\n{rest}\n");
        [package("top", entry("mid")), package("mid", entry("sdk")), package("leaf", String::new())].concat()
    };
    let outline =
        "top@1:\n  dependencies:\n    mid: 1\nmid@1:\n  peerDependencies:\n    sdk: 1\nleaf@1:\n  version: 1\n";
    let locks = [
        (Cargo, "Cargo.lock", toml(|name| format!("dependencies = ['{name} 1.0.0']"))),
        (Pypi, "uv.lock", toml(|name| format!("dependencies = [{{ name = '{name}' }}]"))),
        (Pypi, "pdm.lock", toml(|name| format!("dependencies = ['{name}>=1']"))),
        (Pypi, "poetry.lock", toml(|name| format!("[package.dependencies]\n{name} = '*'"))),
        (Npm, "yarn.lock", outline.to_owned()),
        (Npm, "pnpm-lock.yaml", format!("snapshots:\n  {}", outline.replace('\n', "\n  "))),
        (
            Npm,
            "bun.lock",
            r#"{"packages": {"top": ["top@1", "", {"dependencies": {"sdk": "1"}}], "leaf": ["leaf@1"],}}"#.into(),
        ),
        (
            Npm,
            "package-lock.json",
            r#"{"packages": {"node_modules/top": {"dependencies": {"sdk": "1"}}, "node_modules/leaf": {}}}"#.into(),
        ),
    ];
    for (ecosystem, path, text) in locks {
        let (_sandbox, snapshot) = create_snapshot(&[(path, &text)], str::to_owned);
        let manifests = Manifests::new(&snapshot, |_| true);
        let results =
            ["top", "leaf", "unlisted"].map(|name| manifests.may_depend_on("src/a", ecosystem, name, &["sdk"]));
        assert_eq!(results, [Some(true), Some(false), None], "{path}");
    }
}

#[test]
fn python_declarations_are_parsed() {
    let check_manifest =
        |name: &str, text, expected: &str| check_dependency(Pypi, &[(name, text)], &expected.replace('#', name));
    check_manifest(PYPROJECT.0, PYPROJECT.1, ">=1, <2 = ? | #:5");
    check_manifest(
        "pyproject.toml",
        "[project.optional-dependencies]\nall = ['sdk']\nmcp = ['sdk~=1.2']\n",
        "~=1.2 = ? | #:3",
    );
    check_manifest("pyproject.toml", "[dependency-groups]\ndev = [{include-group = 'x'}, 'sdk']\n", "* = ? | #:2");
    check_manifest(
        "pyproject.toml",
        "[tool.poetry.dependencies]\nsdk = { version = '^1.2', optional = true }\n",
        "^1.2 = ? | #:2",
    );
    check_manifest("pyproject.toml", "[project]\nkeywords = ['sdk']\n", "none");
    check_manifest("requirements.txt", "# sdk==0\n-r base.txt\nsdk==1.2 \\\n  --hash=sha256:0\n", "==1.2 = ? | #:3");
    check_manifest(
        "requirements/base.in",
        "sdk @ git+https://host.invalid/fork\n",
        "git+https://host.invalid/fork = ? patched | #:1",
    );
    check_manifest(
        "setup.py",
        "setup(\n  keywords=['sdk'],\n  install_requires=['x', \"sdk>=1\"],\n)\n",
        ">=1 = ? | #:3",
    );
    check_manifest("setup.cfg", "[options]\ninstall_requires =\n  x\n  sdk>=1\n", ">=1 = ? | #:4");
    check_manifest(
        "app-1.dist-info/METADATA",
        "Name: app\nRequires-Dist: sdk (<2,>=1); extra == 'x'\n\nRequires-Dist: sdk\n",
        "<2,>=1 = ? | #:2",
    );
}

#[test]
fn python_versions_are_resolved() {
    check_dependency(Pypi, &[PYPROJECT, ("uv.lock", UV_LOCK)], ">=1, <2 = 1.5 | app/pyproject.toml:5 uv.lock:10");
    check_dependency(Pypi, &[("uv.lock", UV_LOCK)], "? = 2.0 | uv.lock:15");
    check_dependency(
        Pypi,
        &[PYPROJECT, ("app/requirements.txt", "sdk==1.4\n")],
        ">=1, <2 = 1.4 | app/pyproject.toml:5 app/requirements.txt:1",
    );
    let fork = "[[package]]\nname = \"sdk\"\nversion = \"1.5\"\n\n[package.source]\ntype = \"git\"\n";
    check_dependency(
        Pypi,
        &[PYPROJECT, ("poetry.lock", fork)],
        ">=1, <2 = 1.5 patched | app/pyproject.toml:5 poetry.lock:3",
    );
    let forced = ("pyproject.toml", "[tool.uv]\noverride-dependencies = ['sdk==2.0']\n");
    check_dependency(
        Pypi,
        &[PYPROJECT, forced, ("uv.lock", UV_LOCK)],
        ">=1, <2 = 2.0 | app/pyproject.toml:5 uv.lock:15 pyproject.toml:2",
    );
}

const PACKAGE: (&str, &str) =
    ("app/package.json", "{\n  \"name\": \"app\",\n  \"dependencies\": {\"@s/sdk\": \"^1.2.0\"}\n}\n");

/// Lockfiles in which `app` has 1.5.0 and another package has 2.0.0, with the line of the former.
const NPM_LOCKS: [(&str, &str, u32); 8] = [
    (
        "package-lock.json",
        "{\"packages\": {\n  \"node_modules/@s/sdk\": {\"version\": \"2.0.0\"},\n  \"app/node_modules/@s/sdk\": {\n    \"version\": \"1.5.0\"}}}",
        3,
    ),
    (
        "app/package-lock.json",
        "{\"dependencies\": {\n  \"a\": {\"dependencies\": {\"@s/sdk\": {\"version\": \"2.0.0\"}}},\n  \"@s/sdk\": {\"version\": \"1.5.0\"}}}",
        3,
    ),
    (
        "bun.lock",
        "{\"packages\": {\n  \"@s/sdk\": [\"@s/sdk@2.0.0\", \"\", {}],\n  \"app/@s/sdk\": [\"@s/sdk@1.5.0\", \"\", {}],\n}}",
        3,
    ),
    (
        "pnpm-lock.yaml",
        "importers:\n\n  .:\n    dependencies:\n      '@s/sdk':\n        version: 2.0.0\n\n  app:\n    dependencies:\n      '@s/sdk':\n        specifier: ^1.2.0\n        version: 1.5.0(zod@4.0.0)\n",
        12,
    ),
    ("app/pnpm-lock.yaml", "lockfileVersion: 5.4\ndependencies:\n  '@s/sdk': 1.5.0_zod@4.0.0\n", 3),
    (
        "pnpm-lock.yaml",
        "---\nimporters:\n  .: {}\n---\npackages:\n  '@s/sdk-x@2.0.0': {}\n  '@s/sdk@1.5.0':\n    x: y\n",
        7,
    ),
    (
        "yarn.lock",
        "# yarn lockfile v1\n\n\"@s/sdk@1.9.0\":\n  version \"1.9.0\"\n\n\"@s/sdk@^1.0.0\", \"@s/sdk@^1.2.0\":\n  version \"1.5.0\"\n",
        7,
    ),
    (
        "yarn.lock",
        "\"@s/sdk@npm:^1.2.0, @s/sdk@npm:~1.5\":\n  version: 1.5.0\n\n\"@s/sdk@npm:^1.9.0\":\n  version: 1.9.0\n",
        2,
    ),
];

#[test]
fn each_npm_lockfile_gives_the_version_of_that_package() {
    for (name, lock, line) in NPM_LOCKS {
        check_dependency(Npm, &[PACKAGE, (name, lock)], &format!("^1.2.0 = 1.5.0 | app/package.json:3 {name}:{line}"));
    }
    let elsewhere = ("package-lock.json", "{\"packages\":{\"node_modules/@s/sdk\":{\"version\":\"2.0.0\"}}}");
    check_dependency(Npm, &[PACKAGE, elsewhere], "^1.2.0 = ? | app/package.json:3");
    check_dependency(Npm, &[elsewhere], "? = 2.0.0 | package-lock.json:1");
}

#[test]
fn npm_catalogs_aliases_and_patches_are_resolved() {
    let build_manifest = |range: &str| format!("{{\"devDependencies\": {{\"@s/sdk\": \"{range}\"}}}}");
    let catalogs =
        ("pnpm-workspace.yaml", "catalog:\n  '@s/sdk': ^1.0.0 # old\ncatalogs:\n  next:\n    \"@s/sdk\": ^2.0.0\n");
    check_dependency(
        Npm,
        &[(PACKAGE.0, &build_manifest("catalog:")), catalogs],
        "^1.0.0 = ? | app/package.json:1 pnpm-workspace.yaml:2",
    );
    check_dependency(
        Npm,
        &[(PACKAGE.0, &build_manifest("catalog:next")), catalogs],
        "^2.0.0 = ? | app/package.json:1 pnpm-workspace.yaml:5",
    );
    let bun = ("package.json", "{\"workspaces\": {\"catalog\": {\"@s/sdk\": \"1.1.0\"}}}");
    check_dependency(
        Npm,
        &[(PACKAGE.0, &build_manifest("catalog:")), bun],
        "1.1.0 = ? | app/package.json:1 package.json:1",
    );
    check_dependency(Npm, &[(PACKAGE.0, &build_manifest("npm:fork@1"))], "npm:fork@1 = ? patched | app/package.json:1");
    check_dependency(
        Npm,
        &[(PACKAGE.0, "{\"dependencies\": {\"old\": \"npm:@s/sdk@^1\"}}")],
        "^1 = ? | app/package.json:1",
    );

    let patched = ("package.json", "{\"pnpm\": {\"patchedDependencies\": {\"@s/sdk@1.5.0\": \"x.patch\"}}}");
    check_dependency(Npm, &[PACKAGE, patched], "^1.2.0 = ? patched | app/package.json:3 package.json:1");
    check_dependency(
        Npm,
        &[PACKAGE, ("patches/@s+sdk+1.5.0.patch", "")],
        "^1.2.0 = ? patched | app/package.json:3 patches/@s+sdk+1.5.0.patch:1",
    );
    let pinned = ("package.json", "{\"overrides\": {\"@s/sdk>zod\": \"a/b\", \"@s/sdk\": \"1.5.0\"}}");
    check_dependency(Npm, &[PACKAGE, pinned], "^1.2.0 = ? | app/package.json:3 package.json:1");
}

#[test]
fn cargo_inherits_renames_and_patches() {
    let member =
        ("app/Cargo.toml", "[package]\nname = 'app'\n[target.'cfg(unix)'.dependencies]\nmcp.workspace = true\n");
    let root = "[workspace.dependencies]\nmcp = { package = 'sdk', version = '1.2' }\n";
    let entry = |version| format!("[[package]]\nname = \"sdk\"\nversion = \"{version}\"\nsource = \"registry+r\"\n");
    let lock = ["0.9.0", "1.5.0", "2.0.0"].map(entry).concat();
    let files = [member, ("Cargo.toml", root), ("Cargo.lock", &lock), ("app/Cargo.lock", &entry("1.3.0"))];
    check_dependency(Cargo, &files, "1.2 = 1.5.0 | app/Cargo.toml:4 Cargo.toml:2 Cargo.lock:7");
    let patched = format!("{root}[patch.crates-io]\nsdk = {{ path = 'vendor' }}\n");
    check_dependency(
        Cargo,
        &[member, ("Cargo.toml", &patched)],
        "1.2 = ? patched | app/Cargo.toml:4 Cargo.toml:2 Cargo.toml:4",
    );
}

#[test]
fn a_default_build_enables_the_features_that_shipped_members_request() {
    let library = "[package]\nname = 'lib'\nlicense.workspace = true\n[features]\ndefault = ['a']\na = []\nb = ['c']\nc = []\n\
        d = []\ne = []\n[dependencies]\nsdk = { version = '1', optional = true }\n";
    let app = "[package]\nname = 'app'\n[features]\ndefault = ['lib/sdk']\nextra = ['lib/d']\n[dependencies]\nlib = { features = ['b'] }\n";
    let example = "[package]\nname = 'demo'\n[dependencies]\nlib = { features = ['e'] }\n";
    let files = [
        ("Cargo.toml", "[workspace.package]\nlicense = 'MIT'\n"),
        ("lib/Cargo.toml", library),
        ("app/Cargo.toml", app),
        ("app/src/main.rs", ""),
        ("examples/demo/Cargo.toml", example),
    ];
    let (_sandbox, snapshot) = create_snapshot(&files, str::to_owned);
    let manifests = Manifests::new(&snapshot, |_| true);
    let library = manifests.find_nearest_package("lib/src/lib.rs", Cargo).unwrap();
    let on: Vec<_> = library.features.iter().filter(|(_, on)| *on).map(|(name, _)| name).collect();
    assert_eq!(on, ["default", "a", "b", "c", "sdk"]);
    assert_eq!(library.license.as_deref(), Some("MIT"));
    assert_eq!(
        manifests.list_packages(Cargo).iter().map(|package| package.is_application).collect::<Vec<_>>(),
        [true, false, false]
    );
}

#[test]
fn packages_name_their_entry_points() {
    let files = [
        ("py/app-1.dist-info/METADATA", "Name: app\nProject-URL: Source, https://host.invalid/app\n"),
        ("py/app-1.dist-info/entry_points.txt", "[console_scripts]\napp = app.cli:App.run [x]\n"),
        ("js/package.json", r#"{"name": "js", "exports": {".": {"import": "./a.js"}, "./x/*": "./x/*.js"}}"#),
        ("js/src/package.json", r#"{"type": "module"}"#),
    ];
    let (_sandbox, snapshot) = create_snapshot(&files, str::to_owned);
    let manifests = Manifests::new(&snapshot, |_| true);
    let wheel = manifests.find_nearest_package("py/app/cli.py", Pypi).unwrap();
    assert_eq!(
        (wheel.directory.as_str(), wheel.is_application, &wheel.entry_functions[..]),
        ("py", true, &["run".to_owned()][..])
    );
    assert_eq!(wheel.repository.as_deref(), Some("https://host.invalid/app"));
    let exports = &manifests.find_nearest_package("js/src/a.ts", Npm).unwrap().exports;
    assert_eq!(format!("{exports:?}"), r#"[(".", ["a.js"]), ("./x/*", ["x/*.js"])]"#);
}

#[test]
fn aliases_follow_extends_and_imports() {
    let files = [
        ("shared/package.json", r#"{"name": "@s/shared"}"#),
        (
            "shared/base.json",
            r#"{"extends": "../app/tsconfig", "compilerOptions": {"paths": {"~/*": ["${configDir}/src/*"], "~/x/*": ["x/*"]}}}"#,
        ),
        ("app/tsconfig.json", "{ // a cycle\n\"extends\": [\"@s/shared/base.json\"],}"),
        ("app/package.json", r##"{"imports": {"#own/*": {"node": "./own/*.js"}}}"##),
        ("flat/jsconfig.json", r#"{"compilerOptions": {"baseUrl": "src"}}"#),
    ];
    let (_sandbox, snapshot) = create_snapshot(&files, str::to_owned);
    let manifests = Manifests::new(&snapshot, |_| true);
    assert_eq!(manifests.resolve_alias("app/src/a.ts", "~/b"), ["app/src/b"]);
    assert_eq!(manifests.resolve_alias("app/src/a.ts", "~/x/b"), ["shared/x/b"]);
    assert_eq!(manifests.resolve_alias("app/src/a.ts", "#own/b"), ["app/own/b.js"]);
    assert_eq!(manifests.resolve_alias("flat/a.js", "lib/b"), ["flat/src/lib/b"]);
}

#[test]
fn a_file_that_cannot_be_read_is_named() {
    let files = [
        ("app/package.json", "{\"name\": "),
        ("yarn.lock", "version https://git-lfs.github.com/spec/v1\n"),
        ("other/package.json", "{"),
    ];
    let (_sandbox, snapshot) = create_snapshot(&files, str::to_owned);
    let manifests = Manifests::new(&snapshot, |_| true);
    assert!(manifests.find_dependency("app/a.ts", Npm, &["sdk".into()]).is_none());
    let reasons: Vec<_> =
        manifests.list_unreadable_files().iter().map(|(path, reason)| format!("{path}: {reason}")).collect();
    assert!(
        reasons[0].starts_with("app/package.json: it is malformed: ") && reasons[0].contains("line 1"),
        "{reasons:?}"
    );
    assert_eq!(reasons[1..], ["yarn.lock: it is stored in Git LFS"]);
}

#[test]
fn each_ecosystem_has_its_own_ranges() {
    assert_eq!(
        [Pypi, Npm, Cargo].map(|ecosystem| satisfies_requirement(ecosystem, "1.5.0", "1.2.0")),
        [Some(false), Some(false), Some(true)]
    );
    assert_eq!(
        [Pypi, Npm, Cargo].map(|ecosystem| satisfies_requirement(ecosystem, "1.5.0", ">=1.2, <2")),
        [Some(true); 3]
    );
    assert_eq!(satisfies_requirement(Pypi, "1.5", "^1.2"), Some(true));
    assert_eq!(satisfies_requirement(Npm, "2.1.0", "^1 || 2.x"), Some(true));
    assert_eq!(satisfies_requirement(Npm, "1.0.0", "workspace:*"), None);
}

proptest! {
    #![proptest_config(crate::support::build_proptest_config())]

    #[test]
    fn a_corrupt_build_file_cites_only_existing_lines(case_index in 0..4usize, index in 0..200usize, removed_count in 0..20usize, noise in "[é<>/${}:'\" \n=()]{0,4}") {
        let (ecosystem, name, text) = [
            (Go, "go.mod", "module app\nrequire (\n  sdk v1.0.0\n)\nreplace sdk => sdk v1.1.0\n"),
            (Nuget, "a.csproj", "<Project>\n<A><V>1</V>\n<PackageReference Include='sdk' Version='$(V)' /></A></Project>"),
            (Maven, "pom.xml", "<project><dependencies><dependency>\n<groupId>s</groupId><artifactId>sdk</artifactId></dependency></dependencies></project>"),
            (Maven, "build.gradle", "def v = '1'\napi \"s:sdk:${v}\"\n"),
        ][case_index];
        let index = index % text.len();
        let corrupted = format!("{}{noise}{}", &text[..index], &text[(index + removed_count).min(text.len())..]);
        let found = describe_dependency(&create_snapshot(&[(name, &corrupted)], str::to_owned).1, ecosystem);
        for line in found.split(' ').filter_map(|location| location.strip_prefix(name)?.strip_prefix(':')) {
            prop_assert!((1..=corrupted.lines().count()).contains(&line.parse().unwrap()), "{found}");
        }
    }

    #[test]
    fn a_corrupt_file_cites_only_existing_lines(case_index in 0..13usize, index in 0..200usize, removed_count in 0..20usize, noise in "[é\\[\\]{}:@'\" \n#=(]{0,4}") {
        let python = ["uv.lock", "requirements.txt", "setup.py", "setup.cfg", "a.dist-info/METADATA"];
        let (ecosystem, name, text) = match NPM_LOCKS.get(case_index) {
            Some((name, text, _)) => (Npm, *name, *text),
            None if case_index == 8 => (Pypi, python[0], UV_LOCK),
            None => (Pypi, python[case_index - 8], "Requires-Dist: sdk[x]>=1\nrequires = 'sdk (>=1)'\n  sdk[x] ==1 ; y\n"),
        };
        let index = index % text.len();
        let corrupted = format!("{}{noise}{}", &text[..index], &text[(index + removed_count).min(text.len())..]);
        let found = describe_dependency(&create_snapshot(&[PACKAGE, (name, &corrupted)], str::to_owned).1, ecosystem);
        for line in found.split(' ').filter_map(|location| location.strip_prefix(name)?.strip_prefix(':')) {
            prop_assert!((1..=corrupted.lines().count()).contains(&line.parse().unwrap()), "{found}");
        }
    }
}

#[test]
fn go_requirements_are_exact_unless_replaced() {
    let module = "module app\n\nrequire (\n\tsdk/v2 v2.0.0\n\tsdk v1.5.0 // indirect\n)\n";
    check_dependency(Go, &[("app/go.mod", module)], "v1.5.0 = 1.5.0 | app/go.mod:5");
    let replace = |target: &str| format!("{module}replace sdk => {target}\n");
    check_dependency(Go, &[("go.mod", &replace("sdk v1.4.0"))], "v1.5.0 = 1.4.0 | go.mod:5 go.mod:7");
    check_dependency(Go, &[("go.mod", &replace("../fork"))], "v1.5.0 = 1.5.0 patched | go.mod:5 go.mod:7");
}

#[test]
fn nuget_versions_come_from_the_project_or_from_central_management() {
    let project = |item: &str| {
        format!(
            "<Project>\n<ItemGroup>\n<!-- <PackageReference Include='sdk' Version='9' /> -->\n{item}\n</ItemGroup>\n</Project>\n"
        )
    };
    let central = "<Project>\n<PropertyGroup><V>1.2.0</V></PropertyGroup>\n<ItemGroup><PackageVersion Include='SDK' Version='$(V)' /></ItemGroup>\n</Project>\n";
    let unversioned = project("<PackageReference Include='sdk' />");
    check_dependency(
        Nuget,
        &[("app/a.csproj", &unversioned), ("Directory.Packages.props", central)],
        "1.2.0 = 1.2.0 | app/a.csproj:4 Directory.Packages.props:3",
    );
    let floating = project("<PackageReference Include='sdk'><Version>1.*</Version></PackageReference>");
    check_dependency(Nuget, &[("app/a.csproj", &floating)], "1.* = ? | app/a.csproj:4");
    check_dependency(Nuget, &[("app/a.csproj", &"<a>".repeat(100_000))], "none");
}

#[test]
fn maven_versions_come_from_a_parent_or_a_gradle_catalog() {
    let child = "<project><dependencies>\n<dependency><groupId>s</groupId><artifactId>sdk</artifactId></dependency>\n</dependencies></project>\n";
    let parent = "<project><properties><v>1.1.0</v></properties><dependencyManagement><dependencies>\n\
        <dependency><groupId>s</groupId><artifactId>sdk-bom</artifactId><version>${v}</version></dependency>\n</dependencies></dependencyManagement></project>\n";
    check_dependency(Maven, &[("app/pom.xml", child), ("pom.xml", parent)], "1.1.0 = 1.1.0 | app/pom.xml:2 pom.xml:2");
    let catalog = "[versions]\nv = '2.0.0'\n[libraries]\nthe-sdk = { group = 's', name = 'sdk', version.ref = 'v' }\n";
    let script = "dependencies {\n  testImplementation 's:sdk:9'\n  api libs.the.sdk\n}\n";
    check_dependency(
        Maven,
        &[("app/build.gradle", script), ("gradle/libs.versions.toml", catalog)],
        "2.0.0 = 2.0.0 | app/build.gradle:3 gradle/libs.versions.toml:4",
    );
}

#[test]
fn intervals_and_floating_versions_bound_a_release() {
    for (range, expected) in
        [("[1.0,2.0)", true), ("(1.2,)", false), ("[1.0,1.2]", true), ("1.*", true), ("1.3.+", false)]
    {
        assert_eq!(satisfies_requirement(Maven, "1.2.0", range), Some(expected), "{range}");
    }
}
