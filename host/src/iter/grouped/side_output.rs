use std::rc::Rc;

/// A target that a lazy step writes beside its items, with a place for each group.
///
/// A chain's clones share it. They stay on one thread, so they cannot write it at once.
pub struct SideOutput<K>(Rc<K>);

impl<K> SideOutput<K> {
    pub(super) fn new(target: K) -> Self {
        Self(Rc::new(target))
    }

    pub(super) fn target(&self) -> &K {
        &self.0
    }
}

impl<K> Clone for SideOutput<K> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

debug!([K] SideOutput<K>);
