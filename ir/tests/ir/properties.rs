//! Seeded random tests.

use arbtest::arbitrary::{Result, Unstructured};
use lanehunt_ir::{BlockId, Cfg, Function, Inst, Op, TypeId, fuzz, parse, verify};

use crate::{FIXTURES, read};

fn for_seeds(count: u64, mut property: impl FnMut(&mut Unstructured) -> Result<()>) {
    for seed in 1..=count {
        // The low half of a seed is the number of random bytes.
        arbtest::arbtest(&mut property).seed(seed.wrapping_mul(0x9e37_79b9) << 32 | 256).run();
    }
}

#[test]
fn every_prefix_of_a_file_is_read_or_refused() {
    for source in FIXTURES {
        (0..=source.len()).for_each(|length| fuzz::parse(&source.as_bytes()[..length]));
    }
}

/// [`fuzz::parse`] asserts that printing and parsing a sound module is the identity.
#[test]
fn mutants_never_panic_and_survive_printing() {
    let tokens = FIXTURES.map(|source| -> Vec<&[u8]> {
        source
            .as_bytes()
            .chunk_by(|a, b| !b" \n,()".contains(a) && !b" \n,()".contains(b))
            .collect()
    });
    let mut sound = 0;
    for_seeds(20_000, |u| {
        let donor = u.choose(&tokens)?;
        let mut mutant = u.choose(&tokens)?.clone();
        for _ in 0..u.int_in_range(1..=2)? {
            let at = u.choose_index(mutant.len())?;
            match u.int_in_range(0..=3)? {
                0 => mutant[at] = b"",
                1 => mutant[at] = u.bytes(1)?,
                2 => mutant[at] = u.choose(donor)?,
                _ => mutant.insert(at, u.choose(donor)?),
            }
        }
        let bytes = mutant.concat();
        fuzz::parse(&bytes);
        sound +=
            usize::from(parse(&String::from_utf8_lossy(&bytes)).is_ok_and(|m| verify(&m).is_ok()));
        Ok(())
    });
    assert!(sound > 1000, "only {sound} mutants were sound");
}

#[test]
fn any_name_and_any_number_survive_printing() {
    for_seeds(2000, |u| {
        let name: String = u.bytes(5)?.iter().map(|byte| format!("\\{byte:02x}")).collect();
        let (width, int) = (u.int_in_range(1..=128)?, u.arbitrary::<i128>()?);
        let float = f64::from(f32::from_bits(u.arbitrary()?)).to_bits();
        let (double, dyadic) = (u.arbitrary::<u64>()?, f64::from(u.arbitrary::<i16>()?) / 512.0);
        let source = format!(
            "%\"{name}\" = type {{ i{width}, float, double, float }}
            @\"{name}\" = global %\"{name}\"
              {{ i{width} {int}, float 0x{float:X}, double 0x{double:X}, float {dyadic:.9} }}
            !{name} = !{{!{{!\"{name}\"}}}}"
        );
        read(&source);
        fuzz::parse(source.as_bytes());
        Ok(())
    });
}

#[test]
fn a_dominator_is_a_block_that_no_path_avoids() {
    for_seeds(2000, |u| {
        let mut function = Function::new(TypeId::VOID, Vec::new());
        let blocks: Vec<BlockId> =
            (0..u.int_in_range(2..=12)?).map(|_| function.add_block(None)).collect();
        for &block in &blocks {
            let targets = (0..u.int_in_range(1..=3)?).map(|_| u.choose(&blocks[1..]).copied());
            function.append(
                block,
                Inst::new(Op::Switch(targets.collect::<Result<_>>()?), TypeId::VOID, []),
            );
        }
        let cfg = Cfg::new(&function);
        for &avoided in &blocks {
            let (mut reached, mut pending) = (Vec::new(), vec![blocks[0]]);
            while let Some(block) = pending.pop() {
                if block != avoided && !reached.contains(&block) {
                    reached.push(block);
                    pending.extend(function.successors(block));
                }
            }
            for &block in &blocks {
                assert_eq!(cfg.dominates(avoided, block), !reached.contains(&block));
            }
        }
        let order = cfg.reverse_post_order();
        for (position, &block) in order.iter().enumerate().skip(1) {
            assert!(order[..position].contains(&cfg.immediate_dominator(block).unwrap()));
        }
        Ok(())
    });
}
