//! What the metadata of an instruction claims about the memory that it accesses.

use lanehunt_ir::{Attachments, MdId, Module};

use crate::Unsupported;
use crate::tbaa::{self, TypeTag};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scope {
    pub node: MdId,
    pub domain: MdId,
}

/// What the metadata of one instruction claims.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Claim {
    pub tbaa: Option<TypeTag>,
    pub scopes: Vec<Scope>,
    pub noalias: Vec<Scope>,
    pub groups: Vec<MdId>,
    /// Nothing writes what this reads.
    pub invariant: bool,
}

pub fn scope_list(module: &Module, list: MdId) -> impl Iterator<Item = Scope> {
    let scopes = module.metadata[list].operands().iter().filter_map(tbaa::node);
    scopes.filter_map(|node| {
        Some(Scope { node, domain: tbaa::node(module.metadata[node].operands().get(1)?)? })
    })
}

impl Claim {
    pub fn read(module: &Module, metadata: &Attachments) -> Result<Option<Box<Self>>, Unsupported> {
        let mut claim = Self::default();
        for &(ref kind, node) in &metadata.0 {
            match kind.as_str() {
                "tbaa" => {
                    claim.tbaa = Some(
                        TypeTag::read(module, node)
                            .ok_or_else(|| Unsupported("sized `!tbaa`".into()))?,
                    )
                }
                "alias.scope" => claim.scopes.extend(scope_list(module, node)),
                "noalias" => claim.noalias.extend(scope_list(module, node)),
                "llvm.access.group" => match module.metadata[node].operands() {
                    [] => claim.groups.push(node),
                    groups => claim.groups.extend(groups.iter().filter_map(tbaa::node)),
                },
                "invariant.load" => claim.invariant = true,
                "invariant.group" | "llvm.mem.parallel_loop_access" => {
                    return Err(Unsupported(format!("`!{kind}`")));
                }
                _ => {}
            }
        }
        claim.invariant |= claim.tbaa.is_some_and(|tag| tag.constant);
        Ok((claim != Self::default()).then(|| Box::new(claim)))
    }
}
