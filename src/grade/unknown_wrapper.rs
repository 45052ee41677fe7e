//! Finds an imported MCP library that the catalog lacks, and gives the command that models it.

use crate::analysis::get_package_name;
use crate::catalog::Catalog;
use crate::index::{ImportTarget, Node, SourceFile, SourceIndex};
use crate::source::{Ecosystem, PackageRelease};
use crate::syntax::ir::Expr;

/// The notice for the first file that `is_selected` and imports an MCP name from a package with no model.
pub fn describe_unknown_wrapper(
    index: &SourceIndex,
    catalog: &Catalog,
    is_selected: impl Fn(&str) -> bool,
) -> Option<String> {
    let files = catalog.protocol.wrapper_words.iter().flat_map(|word| index.find_candidate_files(word));
    files.filter(|file| is_selected(&file.path)).find_map(|file| describe_import(index, catalog, file))
}

fn describe_import(index: &SourceIndex, catalog: &Catalog, file: &SourceFile) -> Option<String> {
    let ecosystem = file.language?.ecosystem();
    let prefix = match ecosystem {
        Ecosystem::Pypi => "pypi",
        Ecosystem::Npm => "npm",
        _ => return None,
    };
    let find_package = |import: Node| {
        let Expr::Import(specifier) = import.expr() else { return None };
        let ImportTarget::Package(path) = index.resolve_import(file, specifier) else { return None };
        let name = format!("{path}.{}", import.parent().map_or("", Node::word)).to_lowercase();
        let package = get_package_name(&path);
        let mut modules = catalog.sdks.iter().flat_map(|sdk| &sdk.modules);
        let is_known =
            modules.any(|module| get_package_name(module) == package) || package.starts_with("@modelcontextprotocol/");
        let dependency = index.manifests.find_dependency(&file.path, ecosystem, &[package.to_owned()]);
        dependency.filter(|_| name.contains("mcp") && !is_known)
    };
    let dependency = index.iter_nodes(file).find_map(find_package)?;
    let declared = dependency.declared.as_deref().map(|range| range.trim_start_matches(['=', '>', '^', '~']));
    let versions = dependency.resolved.as_deref().into_iter().chain(declared);
    // The name and the version come from the snapshot, so only a valid release is put into the command.
    let is_valid = |version: &&str| PackageRelease::new(ecosystem, &dependency.name, version).is_ok();
    let version = versions.into_iter().find(is_valid).or_else(|| is_valid(&"0.0.0").then_some("VERSION"))?;
    let name = &dependency.name;
    let file_stem = name.trim_start_matches('@').replace('/', "-");
    Some(format!(
        "{} imports {name}, which the catalog lacks, so what that does is untested. Run `mkdir -p rules/sdks && \
         mcp-evidence model {prefix}:{name}@{version} > rules/sdks/{file_stem}.toml`, then read again with \
         `--rules rules`.",
        file.path
    ))
}
