use super::*;

const MANY: &str = "_Z1kIfLin4ELb1EL4Mode1ELm64ELc97EJmPiEEvPT_mPFviiEDpT5_";

#[test]
fn a_kernel_is_chosen_as_the_source_writes_it_or_by_a_unique_part() {
    let symbols = [
        "_Z1kILj32EEvPi",
        "_Z1kILj64EEvPi",
        "_Z1kILb1EEvPi",
        "_Z1kIfLi4EEvPi",
        "_Z1kIPKfjEvPi",
        "_Z1kImLi8EEvPi",
        "_ZN2ns10reduce_sumEPKi",
        "_ZN2ns6reduceEPi",
        "scan_rows",
        "_Z1kILi1EEvPi",
        "__nv_static_18__4327ca5d_4_v_cu_c__ZN29_GLOBAL__N__4327ca5d_4_v_cu_c3hidEPi",
        "_Z4manyILin4EL4Mode1ELc97EEvPi",
    ];
    let kernel = |wanted| choose_symbol(&symbols, Some(wanted), Wording::Options);
    for (index, spellings) in [
        (1, "k<64>|k< 64u >|k<0x40>|k<(unsigned int)64>|void k<64>(int *)"),
        (2, "k<true>"),
        (9, "k<1>"),
        (3, "k<float, 4>|k<float,4>|k<float>"),
        (4, "k<const float *, unsigned>|k<float const*, std::uint32_t>"),
        (5, "k<size_t, 8>|k<unsigned long int, 8>"),
        (6, "reduce_sum|sum|ns::reduce_sum(const int *)"),
        (7, "reduce|ns::reduce"),
        (8, "rows|scan"),
        (10, "hid"),
        (11, "many<-4, 1, 'a'>"),
    ] {
        spellings.split('|').for_each(|wanted| assert_eq!(kernel(wanted), Ok(index), "{wanted}"));
    }
    for (wanted, words) in [("k", "several"), ("redu", "several"), ("k<6>", "no kernel"), (" ", "no kernel")] {
        assert!(kernel(wanted).unwrap_err().message.contains(words), "{wanted}");
    }
}

#[test]
fn variables_read_as_in_the_source() {
    let local = |end: &str| format!("_ZZ{}E{end}", &MANY[2..]);
    for (symbol, name) in [
        (&*local("1s_0"), "s"),
        (&local("3two_$_1"), "two"),
        ("_ZZ1kPiE4pair.0", "pair"),
        ("_ZZ1k??E4tile_1", "tile"),
        ("_ZZ1cE1z", "z"),
        ("_ZL5calls", "calls"),
        ("_ZN27_INTERNAL_4327ca5d_4_v_cu_c29_GLOBAL__N__4327ca5d_4_v_cu_c4anonE", "anon"),
        ("__nv_static_18__4327ca5d_4_v_cu_c__ZN27_INTERNAL_4327ca5d_4_v_cu_c2ns5innerE", "ns::inner"),
        ("__nv_static_18__4327ca5d_4_v_cu_c_st", "st"),
        ("_Z2tvIfE", "tv<float>"),
        (".str.1", ".str.1"),
    ] {
        assert_eq!(variable(symbol), name);
    }
}

#[test]
fn a_mangled_name_tells_pointers_from_numbers() {
    use Meaning::{Number, Pointer, Unknown};
    assert_eq!(meanings(MANY), [Pointer, Number, Unknown, Number, Pointer]);
    assert_eq!(meanings("_Z1kIyEvT_rPKx4PairIlPiE"), [Number, Pointer, Unknown]);
    assert_eq!(meanings("_Z1kIJllEEvDpPT_"), []);
    assert_eq!(meanings("k"), []);
}

#[test]
fn a_signature_with_an_index_at_the_limit_is_passed_over() {
    assert_eq!(short("_Z1kIfEvT9223372036854775807_"), "k<float>");
}
