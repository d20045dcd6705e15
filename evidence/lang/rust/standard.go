package rust

import "gateloop/evidence/lang"

// standard holds the crates that need no declaration, and the primitive types, which paths can start with too.
const standard lang.WordSet = "std core alloc proc_macro test bool char str f16 f32 f64 f128 i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize"

const prelude lang.WordSet = `
AsMut AsRef AsyncFn AsyncFnMut AsyncFnOnce Box Clone Copy Default DoubleEndedIterator Drop Eq Err ExactSizeIterator
Extend Fn FnMut FnOnce From FromIterator Future Into IntoFuture IntoIterator Iterator None Ok Option Ord PartialEq
PartialOrd Result Self Send Sized Some String Sync ToOwned ToString TryFrom TryInto Unpin Vec align_of align_of_val
alloc bool char core crate drop f32 f64 i128 i16 i32 i64 i8 isize self size_of size_of_val std str super u128 u16 u32
u64 u8 usize`
