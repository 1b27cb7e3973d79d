//! The files of `templates/`. A template only fills in what a request could have named itself.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toml::Spanned;

use super::Service;
use super::comparison::VendorChoice;
use super::send::check_name;
use crate::base::caller::Caller;
use crate::base::error::{Code, Result};
use crate::base::home::{expand_tilde, state_io};
use crate::base::redact::shorten;
use crate::base::remedy::Remedy;
use crate::base::text::unix_newlines;
use crate::base::toml_file::TomlFile;
use crate::base::warning::Warning;
use crate::prompt::template::{INPUT, Texts, names_in};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    prompt: Option<Spanned<String>>,
    system: Option<Spanned<String>>,
    vendor: Option<Spanned<String>>,
    model: Option<Spanned<String>>,
    context: Option<Paths>,
    #[serde(default)]
    defaults: BTreeMap<Spanned<String>, String>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a path or a list of paths")]
enum Paths {
    One(String),
    Several(Vec<String>),
}

#[derive(Serialize, JsonSchema)]
pub struct Template {
    pub name: String,
    pub file: String,
    pub prompt: Option<String>,
    pub system: Option<String>,
    pub vendor: Option<String>,
    pub model: Option<String>,
    pub context: Vec<String>,
    /// The names that take a value, each with its default or null.
    pub parameters: BTreeMap<String, Option<String>>,
    /// The file as it is written.
    #[serde(skip)]
    pub source: String,
    /// `FILE:LINE` of the first use of each name.
    #[serde(skip)]
    places: BTreeMap<String, String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Listing {
    pub folder: String,
    pub templates: Vec<Template>,
}

impl Template {
    /// Every parameter needs a value, and every value a parameter, so that a typo sends nothing.
    pub fn texts(&self, given: &[(String, String)]) -> Result<Texts> {
        if let Some((unknown, _)) = given.iter().find(|(name, _)| !self.parameters.contains_key(name)) {
            let known: Vec<&str> = self.parameters.keys().map(String::as_str).collect();
            let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
            let unknown = shorten(unknown, 40);
            return Err(Code::Usage.because(format!("{} has no parameter `{unknown}`; it has {known}.", self.file)));
        }
        let mut values = BTreeMap::new();
        for (name, default) in &self.parameters {
            let value = given.iter().rfind(|(its, _)| its == name).map(|(_, value)| value).or(default.as_ref());
            let place = self.places.get(name).unwrap_or(&self.file);
            let missing = || {
                Code::Usage.because(format!("{place}: ${name} has no value")).remedy(Remedy::GiveValue(name.clone()))
            };
            values.insert(name.clone(), unix_newlines(value.ok_or_else(missing)?));
        }
        Ok(Texts { prompt: self.prompt.clone(), system: self.system.clone(), values })
    }
}

impl Service {
    /// A broken template is left out with a warning.
    pub fn list_templates(&self, caller: &Caller) -> Result<Listing> {
        let load = |name: &String| self.template(name).inspect_err(|error| caller.warn(Warning::from(error))).ok();
        let templates = self.template_files()?.keys().filter_map(load).collect();
        Ok(Listing { folder: self.home.templates().display().to_string(), templates })
    }

    pub fn template(&self, name: &str) -> Result<Template> {
        let (files, key) = (self.template_files()?, name.to_lowercase());
        let file = files.get(&key).map(|path| TomlFile::read(path, "template")).transpose()?.flatten();
        let Some(file) = file else {
            let known: Vec<&str> = files.keys().map(String::as_str).collect();
            let choose = if known.is_empty() { String::new() } else { format!("choose {}, or ", known.join(", ")) };
            let (name, folder) = (shorten(name, 60), self.home.templates());
            return Err(Code::InputInvalid.because(format!(
                "There is no template `{name}`; {choose}write it as NAME.toml in {}, with a line such as \
                 prompt = \"Review this: $input\".",
                folder.display()
            )));
        };
        self.check_template(key, file)
    }

    fn check_template(&self, name: String, file: TomlFile) -> Result<Template> {
        let Written { prompt, system, vendor, model, context, defaults } = file.parse()?;
        if [&prompt, &system, &vendor, &model].iter().all(|key| key.is_none()) && context.is_none() {
            return Err(file.fault(0..0, "the template is empty; give it a `prompt`"));
        }
        if let Some(vendor) = &vendor {
            let fault = |why: &str| file.fault(vendor.span(), why);
            for choice in VendorChoice::parse_list(vendor.get_ref()).map_err(|error| fault(&error.message))? {
                self.known_vendor(&choice.vendor).map_err(|why| fault(&why))?;
            }
        }
        if let Some(model) = &model {
            check_name(model.get_ref()).map_err(|why| file.fault(model.span(), why))?;
        }
        let mut places = BTreeMap::new();
        for text in prompt.iter().chain(&system) {
            if text.get_ref().contains('\0') {
                return Err(file.fault(text.span(), "a NUL character cannot be typed"));
            }
            let names: BTreeSet<&str> = names_in(text.get_ref()).filter(|name| *name != INPUT).collect();
            for name in names {
                let written = &file.text[text.span()];
                let within = written.find(&format!("${name}")).or(written.find(&format!("${{{name}}}")));
                let start = text.span().start + within.unwrap_or_default();
                places.entry(name.to_owned()).or_insert(file.place(start..start));
            }
        }
        if let Some(unused) = defaults.keys().find(|name| !places.contains_key(name.get_ref())) {
            let why = format!("`{}` is no parameter of the prompt or the system text", unused.get_ref());
            return Err(file.fault(unused.span(), &why));
        }
        let paths = match context {
            Some(Paths::One(path)) => vec![path],
            Some(Paths::Several(paths)) => paths,
            None => Vec::new(),
        };
        let expand = |path: &String| Ok(expand_tilde(path.as_ref())?.to_string_lossy().into_owned());
        let text = |written: Option<Spanned<String>>| written.map(|text| unix_newlines(text.get_ref()));
        Ok(Template {
            name,
            file: file.path.display().to_string(),
            prompt: text(prompt),
            system: text(system),
            vendor: text(vendor),
            model: text(model),
            context: paths.iter().map(expand).collect::<Result<_>>()?,
            parameters: places.keys().map(|name| (name.clone(), defaults.get(name.as_str()).cloned())).collect(),
            source: file.text,
            places,
        })
    }

    /// By name in lower case. A name is only ever looked up here, so it cannot lead out of the folder.
    fn template_files(&self) -> Result<BTreeMap<String, PathBuf>> {
        let (folder, mut files) = (self.home.templates(), BTreeMap::new());
        let entries = match std::fs::read_dir(&folder) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(files),
            entries => entries.map_err(|cause| state_io(&folder, cause))?,
        };
        for entry in entries {
            let entry = entry.map_err(|cause| state_io(&folder, cause))?;
            let file_name = entry.file_name().to_string_lossy().to_lowercase();
            // Editors and archives leave hidden files with the same ending.
            if let Some(name) = file_name.strip_suffix(".toml").filter(|name| !name.starts_with('.')) {
                files.insert(name.to_owned(), entry.path());
            }
        }
        Ok(files)
    }
}
