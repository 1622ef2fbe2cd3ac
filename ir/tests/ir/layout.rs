use lanehunt_ir::{DataLayout, Size, StructBody, Type, TypeId, Types};

fn structure(types: &mut Types, fields: &[TypeId]) -> TypeId {
    types.intern(Type::Struct(StructBody { fields: fields.to_vec(), packed: false }))
}

#[test]
fn the_default_aligns_i64_to_four_bytes() {
    let (layout, mut types) = (DataLayout::default(), Types::default());
    let fields = [types.int(8), types.int(64), types.int(17)];
    let ty = structure(&mut types, &fields);
    assert_eq!(layout.field_offsets(&types, ty), Some(vec![0, 4, 12]));
    assert_eq!(layout.field_offset(&types, ty, 2), Some(12));
    assert_eq!(layout.field_offset(&types, ty, 3), None);
    assert_eq!((layout.abi_align(&types, ty), layout.preferred_align(&types, ty)), (4, 8));
    let sizes = [DataLayout::size_in_bits, DataLayout::store_size, DataLayout::alloc_size];
    assert_eq!(sizes.map(|size| size(&layout, &types, fields[2]).unwrap().min), [17, 3, 4]);
}

#[test]
fn an_unlisted_address_space_is_like_the_first() {
    let layout: DataLayout = "E-p:32:32-p7:160:256:256:32".parse().unwrap();
    assert!(layout.is_big_endian());
    assert_eq!([0, 7, 9].map(|space| layout.pointer_bits(space)), [32, 160, 32]);
    assert_eq!(layout.index_bits(7), 32);
}

#[test]
fn sizes_scale_overflow_or_are_missing() {
    let (layout, mut types) = (DataLayout::default(), Types::default());
    let element = types.int(32);
    let scalable = types.intern(Type::Vector { element, lanes: 4, scalable: true });
    assert_eq!(layout.store_size(&types, scalable).map(|size| size.at(2)), Some(32));
    let huge = types.intern(Type::Array { element, len: 1 << 62 });
    let opaque = types.define_struct("opaque".into(), None);
    assert_eq!([huge, opaque, TypeId::VOID].map(|ty| layout.alloc_size(&types, ty)), [None; 3]);
}

#[test]
fn structs_that_double_are_measured_once() {
    let mut types = Types::default();
    let byte = types.int(8);
    let ty = (0..60).fold(byte, |half, _| structure(&mut types, &[half, half]));
    let size = DataLayout::default().alloc_size(&types, ty);
    assert_eq!(size, Some(Size { min: 1 << 60, scalable: false }));
}
