//! The rules of docs/architecture.md, checked against the paths that the sources name.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// A module may use those before it.
const LAYERS: [&str; 20] = [
    "clock",
    "https",
    "fair",
    "import",
    "domain",
    "engine",
    "protocol",
    "storage",
    "service",
    "config",
    "replication",
    "runtime",
    "operator",
    "api",
    "cluster",
    "cosigner",
    "server",
    "audit",
    "simulation",
    "cli",
];

type ModulePath = Vec<String>;

/// Each file's code without comments and unit tests, by module path.
fn read_modules() -> BTreeMap<ModulePath, String> {
    let mut modules = BTreeMap::new();
    let mut directories = vec![(Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), Vec::new())];
    while let Some((directory, parent)) = directories.pop() {
        for path in fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()) {
            let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
            let module =
                if name == "mod" { parent.clone() } else { [parent.clone(), vec![name]].concat() };
            if path.is_dir() {
                directories.push((path, module));
            } else if path.extension().is_some_and(|extension| extension == "rs")
                && LAYERS.contains(&&*module[0])
            {
                let text = fs::read_to_string(path).unwrap().replace("pub(in crate::", "pub(");
                let lines = text.split("#[cfg(test)]\nmod tests").next().unwrap().lines();
                modules.insert(
                    module,
                    lines
                        .filter(|line| !line.trim_start().starts_with("//"))
                        .collect::<Vec<_>>()
                        .join("\n"),
                );
            }
        }
    }
    modules
}

/// Every `a::b::c` in `code`, with groups such as `a::{b, c}` expanded.
fn list_paths(code: &str) -> Vec<ModulePath> {
    let (mut paths, mut prefixes, mut path) = (Vec::new(), vec![Vec::new()], Vec::<String>::new());
    let is_path_character =
        |character: char| character.is_alphanumeric() || "_:".contains(character);
    for token in code.split_inclusive(|character| !is_path_character(character)) {
        let name = token.trim_end_matches(|character| !is_path_character(character));
        path.clone_from(prefixes.last().unwrap());
        path.extend(name.split("::").filter(|segment| !segment.is_empty()).map(String::from));
        if token.ends_with("::{") {
            prefixes.push(path.clone());
        } else if !name.is_empty() && path.len() > 1 {
            paths.push(path.clone());
        }
        if token.ends_with('}') && prefixes.len() > 1 {
            prefixes.pop();
        }
    }
    paths
}

/// The files that each file names, through `crate`, `super`, `self` or a child module.
fn build_import_graph() -> BTreeMap<ModulePath, BTreeSet<ModulePath>> {
    let modules = read_modules();
    let resolve_path = |module: &ModulePath, path: ModulePath| {
        let mut absolute = module.clone();
        for segment in path {
            match &*segment {
                "crate" => absolute.clear(),
                "super" => drop(absolute.pop()),
                "self" => {}
                _ => absolute.push(segment),
            }
        }
        (1..=absolute.len())
            .rev()
            .map(|length| absolute[..length].to_vec())
            .find(|file| modules.contains_key(file))
    };
    let list_imports = |(module, code): (&ModulePath, &String)| {
        let files = list_paths(code).into_iter().filter_map(|path| resolve_path(module, path));
        (module.clone(), files.filter(|file| file != module).collect())
    };
    modules.iter().map(list_imports).collect()
}

#[test]
fn no_files_import_each_other_in_a_cycle() {
    let mut graph = build_import_graph();
    assert!(graph.values().map(BTreeSet::len).sum::<usize>() > 1000, "the imports were not found");
    // Removing the files that nothing imports, or that import nothing, leaves only cycles.
    loop {
        let before = graph.clone();
        graph.retain(|file, imports| {
            imports.iter().any(|import| before.contains_key(import))
                && before.values().any(|others| others.contains(file))
        });
        if graph.len() == before.len() {
            break;
        }
    }
    let files: Vec<_> = graph.keys().map(|file| file.join("::")).collect();
    assert!(files.is_empty(), "these files import each other: {files:#?}");
}

#[test]
fn each_layer_imports_only_what_it_may() {
    let get_rank = |file: &ModulePath| LAYERS.iter().position(|layer| *layer == file[0]);
    for (file, imports) in build_import_graph() {
        for import in imports {
            let is_forbidden = match &*file[0] {
                "storage" => ["engine", "protocol"].contains(&&*import[0]),
                "domain" | "engine" => ["clock", "https"].contains(&&*import[0]),
                "audit" => ["engine", "storage", "service"].contains(&&*import[0]),
                _ => false,
            };
            assert!(
                get_rank(&import) <= get_rank(&file) && !is_forbidden,
                "{file:?} imports {import:?}"
            );
        }
    }
}

#[test]
fn only_storage_uses_sqlite() {
    for (file, code) in read_modules() {
        assert!(file[0] == "storage" || !code.contains("rusqlite"), "{file:?} uses rusqlite");
    }
}
