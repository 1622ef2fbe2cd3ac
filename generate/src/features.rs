//! The mechanisms that a program may use. Each program enables a random few (swarm testing), so
//! that one that fails often does not hide the others.

use strum::{IntoStaticStr, VariantArray};

#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Feature {
    Floats,
    HalfFloats,
    OddWidths,
    VectorLanes,
    OddLaneCounts,
    ManyLanes,

    Narrowing,
    MixedExtensions,
    Casts,
    Compares,
    MinMax,
    Intrinsics,
    Divisions,
    Freeze,
    PoisonFlags,
    FastMath,
    EdgeConstants,

    AlternateOpcodes,
    NoOpLanes,
    CopiedLanes,
    SwappedOperands,
    ConstantLanes,
    PoisonLanes,
    StrayLanes,
    ChainedLanes,
    SplitBundles,
    RepeatedScalars,
    PermutedScalars,
    SharedScalars,

    Arguments,
    Extracts,
    Shuffles,
    Globals,
    Strides,
    RuntimeStrides,
    Gathers,
    Structs,
    InPlace,
    Interleaving,
    ParameterAttributes,

    Reductions,
    BoolTrees,
    Packing,
    PointerLanes,
    InsertElements,
    UndefBases,
    InsertValues,
    ExternalUses,
    SeveralTrees,

    Phis,
    DuplicateEdges,
    DeadBlocks,
    Loops,

    UniformLoads,
    UniformStores,
    ReverseAccesses,
    InterleaveGroups,
    Gaps,
    Scatters,
    Histograms,
    ComputedIndices,
    HugeOffsets,
    ForkedPointers,
    Dependences,
    SymbolicDistances,
    AliasScopes,
    Tbaa,

    KnownTripCounts,
    NarrowCounters,
    ReverseLoops,
    PointerInductions,
    Inductions,
    Steps,
    PoisonInvariants,
    UniformOperations,
    Recurrences,
    ChainedRecurrences,
    FindLast,
    AnyOf,
    DotProducts,
    StoredReductions,
    Conditionals,
    Switches,
    SeveralExits,
    EarlyExits,
    Nests,

    NarrowIndices,
    IndexArithmetic,
    VectorGeps,
    PairArrays,
    Selects,
    EqualitySelects,
    Differences,
    Accesses,
    MaskedAccesses,
    ConstantTables,

    Noalias,
    Captures,
    ReturnedPointers,
    SwappedPointers,
    RepeatedCalls,
    MemoryIntrinsics,
    Volatile,
    Atomics,
    Byval,
    Allocas,
    LateAllocas,
    DynamicAllocas,
    Lifetimes,
    ParallelLoops,
    LoopAnnotations,
    DebugLocations,
    ReturnAttributes,
    MemoryAttributes,
    ConstantArguments,
    SeveralReturns,
    Unreachable,
    TailCalls,
    MustTail,
    Invokes,
    Externals,
    Linkages,
    Noinline,
    Interposable,
    Refusals,
}

#[derive(Clone, Copy, Default)]
pub struct FeatureSet(u128);

const _: () = assert!(Feature::VARIANTS.len() <= u128::BITS as usize);

impl FeatureSet {
    pub fn insert(&mut self, feature: Feature) {
        self.0 |= 1 << feature as u32;
    }

    pub fn contains(self, feature: Feature) -> bool {
        self.0 >> feature as u32 & 1 == 1
    }

    pub fn names(self) -> Vec<&'static str> {
        Feature::VARIANTS
            .iter()
            .filter(|&&feature| self.contains(feature))
            .map(Into::into)
            .collect()
    }
}
