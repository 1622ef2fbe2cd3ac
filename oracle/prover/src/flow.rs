//! The order in which to run a function's blocks so that paths meet as early as they can.

use std::collections::BTreeSet;

use cranelift_entity::SecondaryMap;
use lanehunt_ir::{BlockId, Cfg, Function, InstId, Op, Type, Value};
use lanehunt_semantics::{Shapes, Unsupported};

pub struct Loop {
    pub header: BlockId,
    /// The positions of its blocks.
    pub positions: std::ops::Range<u32>,
    /// The most lanes in any of its values.
    pub lanes: u32,
}

pub struct Flow {
    /// Each loop's blocks stand together, after all that leads to it.
    pub order: Vec<BlockId>,
    pub position: SecondaryMap<BlockId, u32>,
    is_reached: SecondaryMap<BlockId, bool>,
    pub loops: Vec<Loop>,
    /// See [`Flow::find_steering`].
    pub steers: SecondaryMap<BlockId, bool>,
    pub is_steering: SecondaryMap<InstId, bool>,
    /// The innermost loop of each block.
    pub innermost: SecondaryMap<BlockId, Option<usize>>,
    /// For a value that is used after its loop, the positions of that loop.
    pub escapes: SecondaryMap<InstId, Option<std::ops::Range<u32>>>,
}

/// For each block, the headers of the loops that it is in, the outermost first.
fn nesting(cfg: &Cfg) -> Result<SecondaryMap<BlockId, Vec<BlockId>>, Unsupported> {
    let mut headers: SecondaryMap<BlockId, Vec<BlockId>> = SecondaryMap::new();
    let mut passed = SecondaryMap::<BlockId, bool>::new();
    for &header in cfg.reverse_post_order() {
        let mut waiting: Vec<_> = cfg
            .predecessors(header)
            .iter()
            .copied()
            .filter(|&latch| cfg.is_reachable(latch) && !passed[latch])
            .collect();
        passed[header] = true;
        if waiting.iter().any(|&latch| !cfg.dominates(header, latch)) {
            return Err(Unsupported("an irreducible loop".into()));
        }
        if !waiting.is_empty() {
            headers[header].push(header);
        }
        while let Some(block) = waiting.pop() {
            if cfg.is_reachable(block) && headers[block].last() != Some(&header) {
                headers[block].push(header);
                waiting.extend(cfg.predecessors(block));
            }
        }
    }
    Ok(headers)
}

impl Flow {
    pub fn new(shapes: Shapes, function: &Function) -> Result<Self, Unsupported> {
        let cfg = Cfg::new(function);
        let headers = nesting(&cfg)?;
        let mut rank = SecondaryMap::<BlockId, usize>::new();
        cfg.reverse_post_order().iter().enumerate().for_each(|(index, &block)| rank[block] = index);
        let mut order = cfg.reverse_post_order().to_vec();
        order.sort_by_cached_key(|&block| {
            headers[block].iter().chain([&block]).map(|&step| rank[step]).collect::<Vec<_>>()
        });

        let mut flow = Self {
            order,
            position: SecondaryMap::new(),
            is_reached: SecondaryMap::new(),
            loops: Vec::new(),
            steers: SecondaryMap::new(),
            is_steering: SecondaryMap::new(),
            innermost: SecondaryMap::new(),
            escapes: SecondaryMap::new(),
        };
        let mut home = SecondaryMap::<InstId, Option<usize>>::new();
        for (position, &block) in (0..).zip(&flow.order) {
            (flow.position[block], flow.is_reached[block]) = (position, true);
            flow.innermost[block] = match headers[block].last() {
                Some(&header) if header == block => {
                    flow.loops.push(Loop { header, positions: position..position, lanes: 1 });
                    Some(flow.loops.len() - 1)
                }
                header => header.and_then(|&header| flow.innermost[header]),
            };
            let is_vector = |&inst: &InstId| {
                matches!(shapes.module.types[function.insts[inst].ty], Type::Vector { .. })
            };
            let lanes = function.blocks[block]
                .insts
                .iter()
                .filter(|inst| is_vector(inst))
                .filter_map(|&inst| shapes.lanes(function.insts[inst].ty).ok());
            let lanes = lanes.min().unwrap_or(1);
            for each in headers[block].iter().filter_map(|&header| flow.innermost[header]) {
                flow.loops[each].positions.end = position + 1;
            }
            flow.innermost[block]
                .into_iter()
                .for_each(|each| flow.loops[each].lanes = flow.loops[each].lanes.max(lanes));
            function.blocks[block]
                .insts
                .iter()
                .for_each(|&inst| home[inst] = flow.innermost[block]);
        }
        for &block in flow.order.iter().filter(|_| !flow.loops.is_empty()) {
            for inst in function.blocks[block].insts.iter().map(|&inst| &function.insts[inst]) {
                for (index, operand) in inst.operands.iter().enumerate() {
                    let used_in =
                        if let Op::Phi(blocks) = &inst.op { blocks[index] } else { block };
                    if let Value::Inst(value) = *operand
                        && let Some(positions) = home[value].map(|each| &flow.loops[each].positions)
                        && !positions.contains(&flow.position[used_in])
                    {
                        flow.escapes[value] = Some(positions.clone());
                    }
                }
            }
        }
        if !flow.loops.is_empty() {
            flow.find_steering(function);
        }
        Ok(flow)
    }

    pub fn is_in(&self, block: BlockId, each: usize) -> bool {
        self.is_reached[block] && self.loops[each].positions.contains(&self.position[block])
    }

    pub fn is_innermost(&self, each: usize) -> bool {
        self.loops.get(each + 1).is_none_or(|next| !self.is_in(next.header, each))
    }

    pub fn is_header(&self, block: BlockId) -> bool {
        self.innermost[block].is_some_and(|each| self.loops[each].header == block)
    }

    /// The branches whose two ways do not lead to the same headers and returns, and their conditions.
    fn find_steering(&mut self, function: &Function) {
        let mut ends = SecondaryMap::<BlockId, BTreeSet<Option<BlockId>>>::new();
        for &block in self.order.iter().rev() {
            let last = &function.insts[*function.blocks[block].insts.last().expect("a terminator")];
            let mut ways =
                last.op
                    .successors()
                    .iter()
                    .map(|&to| {
                        if self.is_header(to) {
                            BTreeSet::from([Some(to)])
                        } else {
                            ends[to].clone()
                        }
                    })
                    .collect::<Vec<_>>();
            ways.retain(|way| !way.is_empty());
            if let (Op::CondBr(_), [first, second]) = (&last.op, &ways[..])
                && first != second
            {
                self.steers[block] = true;
                if let Value::Inst(condition) = last.operands[0] {
                    self.is_steering[condition] = true;
                }
            }
            ends[block] =
                ways.into_iter().flatten().chain((last.op == Op::Ret).then_some(None)).collect();
        }
    }

    /// The loop that an edge goes round, if it does.
    pub fn closes(&self, from: BlockId, to: BlockId) -> Option<usize> {
        self.innermost[to].filter(|_| self.position[to] <= self.position[from])
    }
}
