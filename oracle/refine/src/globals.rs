//! What the two sides of a pair agree on about a global.

use lanehunt_interpreter::GlobalSetup;
use lanehunt_ir::{GlobalKind, Module};
use lanehunt_semantics::Shapes;

use crate::Pair;

/// The size of a variable that a module defines or declares as writable.
fn writable_size(module: &Module, name: &str) -> Option<u64> {
    match &module.globals[module.find(name)?].kind {
        GlobalKind::Variable(variable) if !variable.constant => {
            module.layout.alloc_size(&module.types, variable.ty).map(|size| size.min)
        }
        _ => None,
    }
}

impl Pair<'_> {
    /// Whether the contents of a global are the same thing on both sides. A pass may delete, shrink
    /// or make constant one that no other module can name.
    pub(crate) fn shares_variable(&self, name: &str) -> bool {
        let size = writable_size(self.source.module, name);
        let is_local = self
            .source
            .module
            .find(name)
            .is_none_or(|id| self.source.module.globals[id].linkage.is_local());
        size.is_some() && (!is_local || size == writable_size(self.target.module, name))
    }

    /// A setup of a global that suits both sides.
    pub(crate) fn shared_setup(&self, name: &str, mut setup: GlobalSetup) -> GlobalSetup {
        for module in [self.source.module, self.target.module] {
            if let Some(id) = module.find(name) {
                let own = GlobalSetup::of(Shapes { module, vscale: 1 }, &module.globals[id]);
                (setup.size, setup.align) = (setup.size.max(own.size), setup.align.max(own.align));
            }
        }
        setup
    }
}
