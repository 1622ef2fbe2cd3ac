//! The control-flow graph of a function, and its dominators.

use cranelift_entity::EntityRef;

use crate::{BlockId, Function};

const NONE: u32 = u32::MAX;

/// A function's predecessors and dominators, as they were when this was made.
#[derive(Clone, Debug)]
pub struct Cfg {
    /// Those of block `b` are `predecessors[starts[b]..starts[b + 1]]`.
    predecessors: Vec<BlockId>,
    starts: Vec<u32>,
    reverse_post_order: Vec<BlockId>,
    nodes: Vec<Node>,
}

/// A block's place in the dominator tree. It dominates the `size` blocks from `first` on.
#[derive(Clone, Copy, Debug, Default)]
struct Node {
    parent: Option<BlockId>,
    first: u32,
    size: u32,
}

/// A reachable block, by its number in depth-first order.
#[derive(Clone, Copy)]
struct Visit {
    block: BlockId,
    /// The parent in the search, and in the end the immediate dominator.
    dominator: u32,
    ancestor: u32,
    semidominator: u32,
    /// The least semidominator on the path to `ancestor`.
    least: u32,
}

impl Cfg {
    pub fn new(function: &Function) -> Self {
        let count = function.blocks.len();
        let edges = || {
            let blocks = function.order.iter().rev();
            blocks.flat_map(|&from| function.successors(from).iter().map(move |&to| (from, to)))
        };
        let mut starts = vec![0; count + 1];
        edges().for_each(|(_, to)| starts[to.index()] += 1);
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        let mut predecessors = vec![BlockId::new(0); total as usize];
        for (from, to) in edges() {
            starts[to.index()] -= 1;
            predecessors[starts[to.index()] as usize] = from;
        }
        let nodes = vec![Node::default(); count];
        let mut cfg = Self { predecessors, starts, reverse_post_order: Vec::new(), nodes };
        let (mut visits, numbers) = cfg.search(function);
        cfg.find_dominators(&mut visits, &numbers);
        cfg.number_tree(&visits);
        cfg
    }

    /// One for each edge, those from unreachable blocks included, in printed order.
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        &self.predecessors
            [self.starts[block.index()] as usize..self.starts[block.index() + 1] as usize]
    }

    /// The reachable blocks.
    pub fn reverse_post_order(&self) -> &[BlockId] {
        &self.reverse_post_order
    }

    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.nodes[block.index()].size > 0
    }

    pub fn immediate_dominator(&self, block: BlockId) -> Option<BlockId> {
        self.nodes[block.index()].parent
    }

    /// As in LLVM, a block dominates itself, and every block dominates an unreachable one.
    pub fn dominates(&self, above: BlockId, below: BlockId) -> bool {
        let (above, below) = (self.nodes[above.index()], self.nodes[below.index()]);
        below.size == 0 || below.first.wrapping_sub(above.first) < above.size
    }

    fn search(&mut self, function: &Function) -> (Vec<Visit>, Vec<u32>) {
        let mut numbers = vec![NONE; self.nodes.len()];
        let mut visits = Vec::with_capacity(function.order.len());
        let mut stack = Vec::new();
        let mut next = function.order.first().map(|&entry| (entry, 0));
        loop {
            if let Some((block, parent)) = next.take() {
                let number = visits.len() as u32;
                numbers[block.index()] = number;
                let (dominator, ancestor) = (parent, parent);
                visits.push(Visit {
                    block,
                    dominator,
                    ancestor,
                    semidominator: number,
                    least: number,
                });
                stack.push((block, function.successors(block).iter()));
            }
            let Some((block, successors)) = stack.last_mut() else { break };
            match successors.find(|successor| numbers[successor.index()] == NONE) {
                Some(&successor) => next = Some((successor, numbers[block.index()])),
                None => self.reverse_post_order.extend(stack.pop().map(|(block, _)| block)),
            }
        }
        self.reverse_post_order.reverse();
        (visits, numbers)
    }

    /// Semi-NCA. The usual iterative method is quadratic when many blocks share one exit.
    fn find_dominators(&self, visits: &mut [Visit], numbers: &[u32]) {
        let mut path = Vec::new();
        for number in (1..visits.len()).rev() {
            let mut semidominator = visits[number].dominator;
            for predecessor in self.predecessors(visits[number].block) {
                let from = numbers[predecessor.index()];
                if from != NONE {
                    compress(visits, from as usize, number, &mut path);
                    semidominator = semidominator.min(visits[from as usize].least);
                }
            }
            visits[number].semidominator = semidominator;
            visits[number].least = semidominator;
        }
        for number in 1..visits.len() {
            let mut dominator = visits[number].dominator;
            while dominator > visits[number].semidominator {
                dominator = visits[dominator as usize].dominator;
            }
            visits[number].dominator = dominator;
        }
    }

    fn number_tree(&mut self, visits: &[Visit]) {
        let parent = |visit: &Visit| visits[visit.dominator as usize].block;
        visits.iter().for_each(|visit| self.nodes[visit.block.index()].size = 1);
        for visit in visits.iter().skip(1).rev() {
            // For now `first` is counted from the parent's.
            self.nodes[visit.block.index()].first = self.nodes[parent(visit).index()].size;
            self.nodes[parent(visit).index()].size += self.nodes[visit.block.index()].size;
        }
        for visit in visits.iter().skip(1) {
            self.nodes[visit.block.index()].first += self.nodes[parent(visit).index()].first;
            self.nodes[visit.block.index()].parent = Some(parent(visit));
        }
    }
}

/// Points `from` at its nearest ancestor that is numbered `current` or less.
fn compress(visits: &mut [Visit], mut from: usize, current: usize, path: &mut Vec<usize>) {
    while visits[from].ancestor as usize > current {
        path.push(from);
        from = visits[from].ancestor as usize;
    }
    while let Some(below) = path.pop() {
        visits[below].least = visits[below].least.min(visits[from].least);
        visits[below].ancestor = visits[from].ancestor;
        from = below;
    }
}
