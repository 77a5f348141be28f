//! JSON files that carry a format version, and the means by which `v1` describes their contents.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use crate::model::ErrorKind;
use camino::{Utf8Path, Utf8PathBuf};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::model::{Error, Hash, Percent};
use crate::sys::fs;

const FORMAT_VERSION: u64 = 1;

/// A value that can be stored. Its stored form is a separate type, so that renaming a field in the
/// working code cannot change a file that a user already has.
pub trait Stored: Sized {
    type Form: Serialize + DeserializeOwned;
    fn to_form(&self) -> Self::Form;
    fn from_form(form: Self::Form) -> Self;
}

/// What a key that an earlier release did not write is read as.
pub fn absent<T: Stored + Default>() -> T::Form {
    T::default().to_form()
}

pub enum Found<T> {
    Intact(T),
    Absent,
    Damaged,
}

impl<T> Found<T> {
    pub fn intact(self) -> Option<T> {
        match self {
            Self::Intact(value) => Some(value),
            Self::Absent | Self::Damaged => None,
        }
    }
}

pub fn read<T: Stored>(path: &Utf8Path) -> Result<Found<T>, Error> {
    #[derive(Deserialize)]
    struct Header {
        format_version: u64,
    }

    let Some(bytes) = fs::if_present(fs_err::read(path))? else { return Ok(Found::Absent) };
    let Ok(Header { format_version: version }) = serde_json::from_slice(&bytes) else {
        return Ok(Found::Damaged);
    };
    if version > FORMAT_VERSION {
        return Err(Error::new(
            ErrorKind::NewerFormat,
            format!("{path} has format version {version}, from a later moai-loop"),
            "Upgrade moai-loop",
        ));
    }
    match serde_json::from_slice(&bytes) {
        Ok(form) => Ok(Found::Intact(T::from_form(form))),
        Err(_) => Ok(Found::Damaged),
    }
}

pub fn write<T: Stored>(path: &Utf8Path, value: &T) -> Result<(), Error> {
    Ok(fs::write_atomic(path, &encode(value)?)?)
}

/// For a file that is rebuilt from others if it is found damaged.
pub fn write_derived<T: Stored>(path: &Utf8Path, value: &T) -> Result<(), Error> {
    Ok(fs::write_derived(path, &encode(value)?)?)
}

pub fn encode<T: Stored>(value: &T) -> io::Result<Vec<u8>> {
    with_version(&value.to_form())
}

/// The JSON of `value`, with the format version as its first key.
pub fn with_version<T: Serialize>(value: &T) -> io::Result<Vec<u8>> {
    #[derive(Serialize)]
    struct Versioned<'a, T> {
        format_version: u64,
        #[serde(flatten)]
        value: &'a T,
    }

    let mut bytes =
        serde_json::to_vec_pretty(&Versioned { format_version: FORMAT_VERSION, value })?;
    bytes.push(b'\n');
    Ok(bytes)
}

/// Renames a file or folder to a free name beside it, and returns that name.
pub fn set_aside(path: &Utf8Path, label: &str) -> Result<Utf8PathBuf, Error> {
    let mut names = (1..).map(|number| Utf8PathBuf::from(format!("{path}.{label}-{number}")));
    let free = names.find(|name| !name.exists()).unwrap_or_default();
    fs_err::rename(path, &free)?;
    Ok(free)
}

/// Stores a struct as a JSON object. Each row gives a key and the field that it holds, and a field
/// without a row does not compile. Fields after `..` are not stored, and are read as their default.
macro_rules! record {
    ($type:ident { $($(#[$attribute:meta])* $key:literal => $field:ident: $field_type:ty,)* $(..$unstored:ident,)* }) => {
        const _: () = {
            use $crate::store::stored::Stored;

            #[derive(serde::Serialize, serde::Deserialize)]
            pub struct Form {
                $($(#[$attribute])* #[serde(rename = $key)] $field: <$field_type as Stored>::Form,)*
            }

            impl Stored for $type {
                type Form = Form;

                fn to_form(&self) -> Form {
                    Form { $($field: self.$field.to_form(),)* }
                }

                fn from_form(form: Form) -> Self {
                    Self { $($field: Stored::from_form(form.$field),)* $($unstored: Default::default(),)* }
                }
            }
        };
    };
}

/// Stores an enum. A plain variant is stored as its name, and one with a value as `{name: value}`.
macro_rules! variants {
    ($type:ident { $($name:literal => $variant:ident $(($value:ident: $value_type:ty))?,)* }) => {
        const _: () = {
            use $crate::store::stored::Stored;

            #[derive(serde::Serialize, serde::Deserialize)]
            pub enum Form {
                $(#[serde(rename = $name)] $variant $((<$value_type as Stored>::Form))?,)*
            }

            impl Stored for $type {
                type Form = Form;

                fn to_form(&self) -> Form {
                    match self {
                        $(Self::$variant $(($value))? => Form::$variant $(($value.to_form()))?,)*
                    }
                }

                fn from_form(form: Form) -> Self {
                    match form {
                        $(Form::$variant $(($value))? => Self::$variant $((Stored::from_form($value)))?,)*
                    }
                }
            }
        };
    };
}

pub(super) use record;
pub(super) use variants;

/// For values that have no field names to protect.
macro_rules! stored_as_they_are {
    ($($type:ty),*) => {$(
        impl Stored for $type {
            type Form = Self;

            fn to_form(&self) -> Self {
                Clone::clone(self)
            }

            fn from_form(form: Self) -> Self {
                form
            }
        }
    )*};
}

stored_as_they_are!(bool, u32, u64, usize, f64, String, Utf8PathBuf, Hash, Percent);
stored_as_they_are!(jiff::Timestamp, serde_json::Value);

impl<T: Stored> Stored for Option<T> {
    type Form = Option<T::Form>;
    fn to_form(&self) -> Self::Form {
        self.as_ref().map(T::to_form)
    }

    fn from_form(form: Self::Form) -> Self {
        form.map(T::from_form)
    }
}

impl<T: Stored> Stored for Vec<T> {
    type Form = Vec<T::Form>;
    fn to_form(&self) -> Self::Form {
        self.iter().map(T::to_form).collect()
    }

    fn from_form(form: Self::Form) -> Self {
        form.into_iter().map(T::from_form).collect()
    }
}

impl<T: Stored + Ord> Stored for BTreeSet<T> {
    type Form = Vec<T::Form>;
    fn to_form(&self) -> Self::Form {
        self.iter().map(T::to_form).collect()
    }

    fn from_form(form: Self::Form) -> Self {
        form.into_iter().map(T::from_form).collect()
    }
}

impl<K: Clone + Ord + Serialize + DeserializeOwned, V: Stored> Stored for BTreeMap<K, V> {
    type Form = BTreeMap<K, V::Form>;
    fn to_form(&self) -> Self::Form {
        self.iter().map(|(key, value)| (key.clone(), value.to_form())).collect()
    }

    fn from_form(form: Self::Form) -> Self {
        form.into_iter().map(|(key, value)| (key, V::from_form(value))).collect()
    }
}

impl<A: Stored, B: Stored> Stored for (A, B) {
    type Form = (A::Form, B::Form);
    fn to_form(&self) -> Self::Form {
        (self.0.to_form(), self.1.to_form())
    }

    fn from_form(form: Self::Form) -> Self {
        (A::from_form(form.0), B::from_form(form.1))
    }
}
