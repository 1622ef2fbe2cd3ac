//! A function as the machine runs it.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use lanehunt_ir::{BlockId, ConstId, GlobalId, InstId, MdId};
use lanehunt_semantics::{Action, Claim, Contract, Fields, Guard, Promises, Scalar, Unsupported};
use smallvec::SmallVec;

use crate::Site;
use crate::fast::Fast;
use crate::records::Declared;
use crate::registers::{Register, Registers};

pub(crate) struct Code {
    pub function: GlobalId,
    pub parameters: Vec<Register>,
    /// Indexed as the function's blocks are.
    pub blocks: Vec<Block>,
    pub entry: BlockId,
    /// Constants that hold addresses, which change from run to run.
    pub late_constants: Vec<(Register, ConstId)>,
    /// The registers with their constants in place, while no activation is using them.
    pub idle: RefCell<Option<Registers>>,
    /// What a recursive activation copies, made when the first one needs it.
    pub spare: RefCell<Option<Registers>>,
    /// The run for which `idle` has the late constants.
    pub prepared_for: Cell<u32>,
}

#[derive(Default)]
pub(crate) struct Block {
    pub phis: Vec<(InstId, Register)>,
    pub steps: Vec<Operation>,
    pub exit: Exit,
    pub terminator: Option<InstId>,
    /// The fuel that it takes: one for each eight lanes of each instruction.
    pub cost: u64,
}

#[derive(Default)]
pub(crate) enum Exit {
    Jump(Edge),
    /// The edges for true and for false.
    Branch(Register, [Edge; 2]),
    /// The default edge comes first, then one for each case.
    Switch {
        on: Register,
        scalar: Scalar,
        cases: Vec<u128>,
        edges: Vec<Edge>,
    },
    Return(Register),
    #[default]
    Unreachable,
    Unsupported(Unsupported),
}

impl Exit {
    pub fn edges(&self) -> &[Edge] {
        match self {
            Self::Jump(edge) => std::slice::from_ref(edge),
            Self::Branch(_, edges) => edges,
            Self::Switch { edges, .. } => edges,
            _ => &[],
        }
    }
}

pub(crate) struct Edge {
    pub to: BlockId,
    /// The copies that set the phis, in an order that is safe: to a chunk, from a register.
    pub moves: Box<[(u32, Register)]>,
    pub crossings: Vec<Crossing>,
    /// The last run that took it.
    pub taken_in: Cell<u32>,
}

/// What an edge means to the claims about loops.
pub(crate) enum Crossing {
    /// It closes a loop that is not vectorized.
    OuterTurn,
    Iterate {
        id: MdId,
        groups: Vec<MdId>,
        first: bool,
    },
    Exit(MdId),
}

pub(crate) struct Operation {
    pub fast: Fast,
    pub site: Site,
    pub result: Register,
    pub operands: SmallVec<[Register; 3]>,
    pub guard: Guard<Register>,
    pub task: Task,
    pub claim: Option<Rc<Claim>>,
    /// A call that promises to leave the stack of its caller alone.
    pub is_tail: bool,
    /// The record of accesses that it last added to.
    pub last_record: Cell<u32>,
}

pub(crate) enum Task {
    Do(Action),
    /// Holds the operand to what is promised of it.
    Keep(Box<Promises>, Fields),
    /// An alloca that is dead until its lifetime starts.
    AllocateDead {
        element_size: u64,
        align: u64,
    },
    Declare(Vec<MdId>, Declared),
    /// The operands are the arguments, then the callee unless it is known.
    Call(Box<CallSite>),
    /// A construct that may let a pass assume more than the run checks.
    Doubt(&'static str),
    Unsupported(Unsupported),
}

pub(crate) struct CallSite {
    pub callee: Option<GlobalId>,
    /// With the callee's own attributes, if it is known.
    pub contract: Contract,
}
