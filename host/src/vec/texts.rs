//! UTF-8 in a device's memory: many texts, or one long string.
//!
//! The functions that launch kernels are inlined, so that only programs that call them get those.

use super::{DeviceLists, DeviceSlice, DeviceVec, ListsView, SealedTable, Table};
use crate::algorithms::lists::{check_boundaries, check_utf8};
use crate::runtime::Job;
use crate::{Device, Item, Result, Text};
use std::ops::Index;
use std::sync::Arc;

/// Texts in a device's memory, which do not change. Each comes to a closure as a [`Text`].
///
/// ```
/// # use warpline::prelude::*;
/// # let device = Device::best()?;
/// let fruits = device.upload_texts(["pear", "fig", "plum"])?;
/// assert_eq!(fruits.iter().filter(|fruit| fruit.starts_with('p')).collect_owned()?.to_vec()?, ["pear", "plum"]);
/// # Ok::<(), warpline::Error>(())
/// ```
#[derive(Debug)]
pub struct DeviceTexts(pub(crate) DeviceLists<u8>);

impl DeviceTexts {
    /// Lists of bytes as texts. It waits to check that all their values are UTF-8, and that no list cuts a character.
    ///
    /// ```
    /// # use warpline::{DeviceLists, DeviceTexts, prelude::*};
    /// # let device = Device::best()?;
    /// let (bytes, offsets) = (device.upload(b"pearfig")?, device.upload(&[0u32, 4, 7])?);
    /// let fruits = DeviceTexts::from_utf8(DeviceLists::new(bytes, offsets.iter().widen())?)?;
    /// assert_eq!(fruits.to_vec()?, ["pear", "fig"]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    pub fn from_utf8(lists: DeviceLists<u8>) -> Result<Self> {
        Job::run(lists.device(), |job| {
            check_utf8(job, lists.values.len(), lists.values().viewer(job)?)?;
            check_boundaries(job, lists.values.raw().items(job)?, lists.offsets.raw().items(job)?)
        })?;
        Ok(Self(lists))
    }

    /// The number of texts.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are no texts.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The stream that made the bytes.
    pub fn device(&self) -> &Device {
        self.0.device()
    }

    /// The texts as lists of bytes.
    pub fn as_bytes(&self) -> &DeviceLists<u8> {
        &self.0
    }

    /// Copies the texts to the host.
    pub fn to_vec(&self) -> Result<Vec<String>> {
        Ok(self.0.to_vec()?.into_iter().map(|bytes| String::from_utf8(bytes).expect("a text is UTF-8")).collect())
    }
}

/// [`DeviceTexts`] that a closure can read. It comes from `with(&texts)`, and indexing gives a `str`.
///
/// ```
/// # use warpline::prelude::*;
/// # let device = Device::best()?;
/// let (names, picks) = (device.upload_texts(["pear", "fig"])?, device.upload(&[1, 0, 1])?);
/// assert_eq!(picks.iter().with(&names).map(|(pick, names)| names[pick].len()).sum()?, 10);
/// # Ok::<(), warpline::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct TextsView<'a>(ListsView<'a, u8>);

impl<'a> TextsView<'a> {
    /// The number of texts.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are no texts.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Text `index`, or `None` past the end.
    #[inline(always)]
    #[track_caller]
    pub fn get(&self, index: usize) -> Option<Text<'a>> {
        // SAFETY: each list is UTF-8.
        self.0.get(index).map(|bytes| unsafe { Text::from_utf8_unchecked(bytes) })
    }
}

impl Index<usize> for TextsView<'_> {
    type Output = str;

    #[inline(always)]
    #[track_caller]
    fn index(&self, index: usize) -> &str {
        // SAFETY: each list is UTF-8.
        unsafe { str::from_utf8_unchecked(&self.0[index]) }
    }
}

impl SealedTable for &DeviceTexts {}

impl<'a> Table for &'a DeviceTexts {
    type View = TextsView<'a>;

    fn viewer(self, job: &Job) -> Result<impl Fn() -> TextsView<'a> + Item> {
        let lists = self.0.viewer(job)?;
        Ok(move || TextsView(lists()))
    }
}

/// One string in a device's memory, such as a whole file. It does not change. As a table it is a [`Text`].
///
/// ```
/// # use warpline::prelude::*;
/// # let device = Device::best()?;
/// let file = device.upload_str("12\n30\n")?;
/// assert_eq!(file.lines().filter_map(|line| line.parse::<u32>().ok()).sum()?, 42);
/// # Ok::<(), warpline::Error>(())
/// ```
#[derive(Debug)]
pub struct DeviceString(Arc<DeviceVec<u8>>);

impl DeviceString {
    /// The `bytes` as a string, with no copy. It waits to check them. To keep them if that fails, pass an `Arc` of them.
    ///
    /// ```
    /// # use warpline::{DeviceString, Error, prelude::*};
    /// # let device = Device::best()?;
    /// let latin_1 = DeviceString::from_utf8(device.upload(b"caf\xE9")?);
    /// assert!(matches!(latin_1, Err(Error::InvalidUtf8 { position: 3, .. })));
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn from_utf8(bytes: impl Into<Arc<DeviceVec<u8>>>) -> Result<Self> {
        let bytes = bytes.into();
        Job::run(bytes.device(), |job| check_utf8(job, bytes.len(), bytes.slice(..).viewer(job)?))?;
        Ok(Self(bytes))
    }

    /// The number of bytes.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are no bytes.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The stream that made the bytes.
    pub fn device(&self) -> &Device {
        self.0.device()
    }

    /// The bytes.
    pub fn as_bytes(&self) -> DeviceSlice<'_, u8> {
        self.0.slice(..)
    }

    /// Copies the string to the host.
    pub fn to_string(&self) -> Result<String> {
        Ok(String::from_utf8(self.0.to_vec()?).expect("a string is UTF-8"))
    }
}

impl SealedTable for &DeviceString {}

impl<'a> Table for &'a DeviceString {
    type View = Text<'a>;

    fn viewer(self, job: &Job) -> Result<impl Fn() -> Text<'a> + Item> {
        let bytes = self.as_bytes().viewer(job)?;
        // SAFETY: the bytes are UTF-8.
        Ok(move || unsafe { Text::from_utf8_unchecked(bytes()) })
    }
}

impl Device {
    /// Copies `texts` to the device.
    ///
    /// ```
    /// let words = warpline::Device::best()?.upload_texts("to be or".split(' '))?;
    /// assert_eq!(words.to_vec()?, ["to", "be", "or"]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn upload_texts(&self, texts: impl IntoIterator<Item: AsRef<str>>) -> Result<DeviceTexts> {
        self.upload_joined(texts, |text, bytes| bytes.extend_from_slice(text.as_ref().as_bytes())).map(DeviceTexts)
    }

    /// Copies `string` to the device.
    ///
    /// ```
    /// assert_eq!(warpline::Device::best()?.upload_str("naïve")?.to_string()?, "naïve");
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn upload_str(&self, string: &str) -> Result<DeviceString> {
        Ok(DeviceString(Arc::new(self.upload(string.as_bytes())?)))
    }
}
