//! The SDKs that one language of a snapshot uses, and their model for the analysis.

use rustc_hash::FxHashMap;

use crate::analysis::{LibraryModel, Value, get_package_name};
use crate::catalog::{ApiPattern, Catalog, Era, NO_SDK, Sdk};
use crate::index::{ImportTarget, SourceFile, SourceIndex, is_shipped};
use crate::languages::Language;
use crate::syntax::ir::Expr;

/// A path with one of these segments is in the server's half of an SDK.
const SERVER_SEGMENTS: [&str; 2] = ["server", "mcpserver"];

pub struct SdkSet<'p> {
    pub catalog: &'p Catalog,
    pub language: Language,
    /// The snapshot is itself an SDK, which ships the messages of every era.
    pub is_sdk: bool,
    /// Those that some file imports, with those that they wrap.
    pub sdks: Vec<&'p Sdk>,
    /// Every pattern of those and of the protocol itself.
    pub patterns: Vec<(&'p Sdk, &'p ApiPattern)>,
    /// The import names of those SDKs and of their forks.
    modules: Vec<(String, &'p Sdk)>,
    /// The patterns that return a role, by the last segment of their name.
    producers: FxHashMap<&'p str, Vec<(&'p Sdk, &'p ApiPattern)>>,
}

impl<'p> SdkSet<'p> {
    /// With `is_sdk`, an SDK that the snapshot defines is read as a hand-written client, as a wrapper always is.
    pub fn find(index: &'p SourceIndex, catalog: &'p Catalog, language: Language, is_sdk: bool) -> Self {
        let mut set = Self {
            catalog,
            language,
            is_sdk,
            sdks: Vec::new(),
            patterns: Vec::new(),
            modules: Vec::new(),
            producers: FxHashMap::default(),
        };
        let known: Vec<_> = catalog.sdks.iter().filter(|sdk| sdk.language == Some(language)).collect();
        for sdk in known.iter().copied() {
            let words: Vec<_> = set
                .get_patterns(sdk)
                .filter(|pattern| pattern.is_imported())
                .flat_map(ApiPattern::words)
                .map(get_last_segment)
                .collect();
            let is_user = |file: &&SourceFile| {
                file.language == Some(language) && words.iter().any(|word| index.may_contain(file, word))
            };
            let is_imported = |module: &String| {
                let names = index.get_import_names(language, module);
                // A file that uses a module's exports may not name the module.
                let names = names.iter().chain(sdk.exports.values().flatten());
                let mut files = names.flat_map(|name| index.find_candidate_files(name)).filter(is_user);
                files.any(|file| index.may_import(file, module) && !is_in_sdk_package(index, file, sdk))
            };
            let forks = find_forks(index, sdk, &known);
            let is_defined_here = || {
                index.manifests.list_packages(language.ecosystem()).iter().any(|package| {
                    is_shipped(&package.manifest)
                        && package.name.as_ref().is_some_and(|name| sdk.packages.contains(name))
                })
            };
            if (!forks.is_empty() || sdk.modules.iter().any(is_imported))
                && !((is_sdk || !sdk.official) && is_defined_here())
            {
                set.sdks.push(sdk);
                set.modules.extend(forks.into_iter().map(|module| (module, sdk)));
            }
        }
        let mut next = 0;
        while let Some(sdk) = set.sdks.get(next).copied() {
            let wrapped = sdk.wraps.as_ref().and_then(|name| catalog.get_sdk(name));
            set.sdks.extend(wrapped.filter(|wrapped| !set.sdks.iter().any(|own| own.name == wrapped.name)));
            set.modules.extend(sdk.modules.iter().map(|module| (module.clone(), sdk)));
            next += 1;
        }
        set.modules.sort_by_key(|(module, _)| std::cmp::Reverse(module.len()));
        for sdk in set.sdks.clone().into_iter().chain(catalog.get_sdk(NO_SDK)) {
            for pattern in set.get_patterns(sdk) {
                set.patterns.push((sdk, pattern));
                for word in pattern.words().filter(|_| pattern.returns.is_some()) {
                    set.producers.entry(get_last_segment(word)).or_default().push((sdk, pattern));
                }
            }
        }
        let occurs = |pattern: &&ApiPattern| {
            pattern.words().any(|word| !index.find_candidate_files(get_last_segment(word)).is_empty())
        };
        let roles: Vec<_> = set
            .patterns
            .iter()
            .map(|(_, pattern)| *pattern)
            .filter(|pattern| pattern.returns.is_some())
            .filter(occurs)
            .filter_map(|pattern| pattern.returns.as_deref())
            .collect();
        let can_occur =
            |role: &String| roles.contains(&role.as_str()) || ["client", "any", "own"].contains(&role.as_str());
        set.patterns.retain(|(_, pattern)| pattern.on.is_empty() || pattern.on.iter().any(can_occur));
        set
    }

    pub fn get_patterns(&self, sdk: &'p Sdk) -> impl Iterator<Item = &'p ApiPattern> + use<'p> {
        let inherited = sdk.inherits.as_ref().and_then(|name| self.catalog.get_sdk(name));
        sdk.patterns().chain(inherited.into_iter().flat_map(Sdk::patterns))
    }

    /// The SDK that the external `path` is in, and what follows its module.
    fn split_path<'a>(&self, path: &'a str) -> Option<(&'p Sdk, &'a str)> {
        self.modules.iter().find_map(|(module, sdk)| {
            Some((
                *sdk,
                path.strip_prefix(module.as_str())
                    .map(|rest| rest.strip_prefix("()").unwrap_or(rest))
                    .filter(|rest| rest.is_empty() || rest.starts_with(['.', '/']))?,
            ))
        })
    }

    /// Whether `path` is in one of the SDKs.
    pub fn contains_path(&self, path: &str) -> bool {
        self.split_path(path).is_some()
    }

    /// Whether `path` is in the client's half of one of the SDKs.
    pub fn is_client_path(&self, path: &str) -> bool {
        self.split_path(path).is_some_and(|(_, rest)| !is_server_side(rest))
    }

    /// Whether `path` is the `name` of `pattern` in `sdk`, or a static function of that class.
    pub fn is_named_path(&self, path: &str, sdk: &Sdk, pattern: &ApiPattern, name: &str) -> bool {
        let ends_with_name = |path: &str| path.strip_suffix(name).is_some_and(|prefix| prefix.ends_with('.'));
        let is_static_function = |rest: &str| {
            !name.starts_with(char::is_lowercase)
                && rest.rsplit_once('.').is_some_and(|(class, _)| ends_with_name(class))
        };
        self.split_path(path).is_some_and(|(own, rest)| {
            own.name == sdk.name
                && (pattern.in_server_module || !is_server_side(rest))
                && (ends_with_name(rest) || is_static_function(rest))
        })
    }

    pub fn is_imported_by(&self, index: &SourceIndex, file: &SourceFile) -> bool {
        file.language == Some(self.language) && self.modules.iter().any(|(module, _)| index.may_import(file, module))
    }

    /// The models on either era, on the handshake era and on the modern one.
    pub fn get_era_models(&'p self) -> [SdkModel<'p>; 3] {
        [None, Some(Era::Handshake), Some(Era::Modern)].map(|era| SdkModel { set: self, era })
    }
}

pub struct SdkModel<'p> {
    set: &'p SdkSet<'p>,
    era: Option<Era>,
}

impl<'p> LibraryModel<'p> for SdkModel<'p> {
    fn owns(&self, module: &str) -> bool {
        self.set.contains_path(module)
    }

    fn may_export(&self, module: &str, name: &str) -> bool {
        let is_listed = |sdk: &Sdk| sdk.exports.get(module).is_some_and(|names| names.iter().any(|own| own == name));
        self.set.split_path(module).is_some_and(|(sdk, _)| sdk.exports.is_empty() || is_listed(sdk))
    }

    fn resolve_path(&self, path: &str) -> Option<Value<'p>> {
        let (sdk, rest) = self.set.split_path(path)?;
        let mut segments = rest.rsplit(['.', '/']);
        let name = segments.next()?;
        let inherited = sdk.inherits.as_ref().and_then(|name| self.set.catalog.get_sdk(name));
        if let Some(text) = [sdk].into_iter().chain(inherited).find_map(|sdk| sdk.constants.get(name)) {
            return Some(Value::String(text, None));
        }
        // A class's static functions, such as `new`, build one too.
        let producers =
            [name].into_iter().chain(segments.next()).filter_map(|name| self.set.producers.get(name)).flatten();
        let mut producers = producers.filter(|(own, pattern)| {
            own.name == sdk.name && pattern.is_imported() && (pattern.in_server_module || !is_server_side(rest))
        });
        producers.find_map(|(_, pattern)| pattern.returns.as_deref().map(Value::Modelled))
    }

    fn resolve_member(&self, role: Option<&str>, name: &str) -> Option<Value<'p>> {
        let mut producers = self.set.producers.get(name)?.iter().map(|(_, pattern)| *pattern);
        let pattern = producers.find(|pattern| pattern.on.contains_name(role.unwrap_or("any")))?;
        let protocol = &self.set.catalog.protocol;
        Some(match (pattern.returns.as_deref()?, self.era) {
            (_, Some(era)) if pattern.era.is_some_and(|own| own != era) => Value::Null,
            ("revision", Some(Era::Modern)) => Value::String(protocol.list_revisions(Era::Modern).next_back()?, None),
            ("era", Some(era)) => Value::String(if era == Era::Modern { "modern" } else { "legacy" }, None),
            (role, _) => Value::Modelled(role),
        })
    }

    fn calls_subclass_methods(&self, role: &str) -> bool {
        role != "client"
    }

    fn is_peer_field(&self, name: &str) -> bool {
        self.set.catalog.protocol.offers.iter().any(|offer| offer == name)
    }
}

pub fn get_last_segment(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}

fn is_server_side(path: &str) -> bool {
    path.split(['.', '/']).any(|segment| SERVER_SEGMENTS.contains(&segment))
}

/// The packages outside the catalog from which a file imports one of the SDK's `fork_marks`.
fn find_forks(index: &SourceIndex, sdk: &Sdk, known: &[&Sdk]) -> Vec<String> {
    let is_known =
        |file: &SourceFile| known.iter().flat_map(|sdk| &sdk.modules).any(|module| index.may_import(file, module));
    let mut forks = Vec::new();
    for mark in &sdk.fork_marks {
        let files = index
            .find_candidate_files(mark)
            .into_iter()
            .filter(|file| file.language == sdk.language && !is_known(file));
        for mention in files.flat_map(|file| index.find_mentions(file, mark)) {
            let root = std::iter::successors(Some(mention), |node| node.receiver()).last();
            if let Some(Expr::Import(specifier)) = root.map(|root| root.expr())
                && let ImportTarget::Package(path) = index.resolve_import(mention.file, specifier)
                && !forks.iter().any(|fork| fork == get_package_name(&path))
            {
                forks.push(get_package_name(&path).to_owned());
            }
        }
    }
    forks
}

fn is_in_sdk_package(index: &SourceIndex, file: &SourceFile, sdk: &Sdk) -> bool {
    let package =
        sdk.language.and_then(|language| index.manifests.find_nearest_package(&file.path, language.ecosystem()));
    package.and_then(|package| package.name.as_ref()).is_some_and(|name| sdk.packages.contains(name))
}
