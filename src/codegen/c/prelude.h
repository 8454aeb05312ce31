/* Software-pipelined by modsched. Each rewritten loop stands beside the loop as it was written, which runs instead
   if MODSCHED_PIPELINED is 0. Macros have been expanded in the new code: emit it again when they change. */
#ifndef MODSCHED_PIPELINED
#define MODSCHED_PIPELINED 1
#endif
#ifndef MODSCHED_KERNEL_PASS
#define MODSCHED_KERNEL_PASS()
#endif
typedef __UINT8_TYPE__ @u8;
typedef __UINT16_TYPE__ @u16;
typedef __UINT32_TYPE__ @u32;
typedef __UINT64_TYPE__ @u64;
typedef __INT8_TYPE__ @i8;
typedef __INT16_TYPE__ @i16;
typedef __INT32_TYPE__ @i32;
typedef __INT64_TYPE__ @i64;
#ifdef __SIZEOF_INT128__
__extension__ typedef unsigned __int128 @u128;
__extension__ typedef __int128 @i128;
#endif
/* Addresses are integers until they are used, since the pipeline computes some that are never used. */
typedef __UINTPTR_TYPE__ @ptr;
#define @at(type, address) (((struct __attribute__((__packed__, __may_alias__)) { type @value; } *)(@ptr)(address))->@value)
#define @cast(from, to, value) ((union { from @from; to @to; }){value}.@to)

