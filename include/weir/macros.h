/* macros.h: preprocessor machinery behind the declarations of the other headers. Not for use in jobs. */
#ifndef WEIR_MACROS_H
#define WEIR_MACROS_H

#define WEIR_PASTE_(a, b) a##b
#define WEIR_PASTE(a, b) WEIR_PASTE_(a, b)
#define WEIR_UNWRAP(...) __VA_ARGS__
#define WEIR_APPLY(m, ...) m(__VA_ARGS__)

#define WEIR_SAME_TYPE(a, b) __builtin_types_compatible_p(a, b)
#define WEIR_IS_INTEGER(value) \
    _Generic((value), _Bool : 1, char : 1, signed char : 1, unsigned char : 1, short : 1, unsigned short : 1, int : 1, \
             unsigned : 1, long : 1, unsigned long : 1, long long : 1, default : 0)

/* Stricter than assignment, which would quietly cut a double or an int64 down. */
#define WEIR_FITS(type, value) \
    (WEIR_SAME_TYPE(type, __typeof__(value)) || (WEIR_SAME_TYPE(type, int64_t) && WEIR_IS_INTEGER(value)) || \
     (WEIR_SAME_TYPE(type, double) && _Generic((value), float : 1, int : 1, default : 0)) || \
     (WEIR_SAME_TYPE(type, _Bool) && _Generic((value), int : 1, default : 0)))

/* Declares `variable` of `type`, or fails to compile with `problem`. */
#define WEIR_CHECKED(type, variable, problem, ...) \
    _Static_assert(WEIR_FITS(type, (__VA_ARGS__)), problem); \
    type variable = (__VA_ARGS__)

/* Names that differ in each expansion, so that calls can nest without shadowing. */
#define WEIR_UNIQUE WEIR_PASTE(weir_local_, __COUNTER__)

/* WEIR_EACH(m, r, a, b) is m(r, a) m(r, b), for up to 64 arguments. */
#define WEIR_EACH(m, r, ...) WEIR_PASTE(WEIR_EACH_, WEIR_COUNT(__VA_ARGS__))(m, r, __VA_ARGS__)
#define WEIR_COUNT(...) \
    WEIR_COUNT_(__VA_ARGS__, 64, 63, 62, 61, 60, 59, 58, 57, 56, 55, 54, 53, 52, 51, 50, 49, 48, 47, 46, 45, 44, 43, \
                42, 41, 40, 39, 38, 37, 36, 35, 34, 33, 32, 31, 30, 29, 28, 27, 26, 25, 24, 23, 22, 21, 20, 19, 18, \
                17, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)
#define WEIR_COUNT_(_1, _2, _3, _4, _5, _6, _7, _8, _9, _10, _11, _12, _13, _14, _15, _16, _17, _18, _19, _20, _21, \
                    _22, _23, _24, _25, _26, _27, _28, _29, _30, _31, _32, _33, _34, _35, _36, _37, _38, _39, _40, \
                    _41, _42, _43, _44, _45, _46, _47, _48, _49, _50, _51, _52, _53, _54, _55, _56, _57, _58, _59, \
                    _60, _61, _62, _63, _64, count, ...) \
    count
#define WEIR_EACH_1(m, r, f) m(r, f)
#define WEIR_EACH_2(m, r, f, ...) m(r, f) WEIR_EACH_1(m, r, __VA_ARGS__)
#define WEIR_EACH_3(m, r, f, ...) m(r, f) WEIR_EACH_2(m, r, __VA_ARGS__)
#define WEIR_EACH_4(m, r, f, ...) m(r, f) WEIR_EACH_3(m, r, __VA_ARGS__)
#define WEIR_EACH_5(m, r, f, ...) m(r, f) WEIR_EACH_4(m, r, __VA_ARGS__)
#define WEIR_EACH_6(m, r, f, ...) m(r, f) WEIR_EACH_5(m, r, __VA_ARGS__)
#define WEIR_EACH_7(m, r, f, ...) m(r, f) WEIR_EACH_6(m, r, __VA_ARGS__)
#define WEIR_EACH_8(m, r, f, ...) m(r, f) WEIR_EACH_7(m, r, __VA_ARGS__)
#define WEIR_EACH_9(m, r, f, ...) m(r, f) WEIR_EACH_8(m, r, __VA_ARGS__)
#define WEIR_EACH_10(m, r, f, ...) m(r, f) WEIR_EACH_9(m, r, __VA_ARGS__)
#define WEIR_EACH_11(m, r, f, ...) m(r, f) WEIR_EACH_10(m, r, __VA_ARGS__)
#define WEIR_EACH_12(m, r, f, ...) m(r, f) WEIR_EACH_11(m, r, __VA_ARGS__)
#define WEIR_EACH_13(m, r, f, ...) m(r, f) WEIR_EACH_12(m, r, __VA_ARGS__)
#define WEIR_EACH_14(m, r, f, ...) m(r, f) WEIR_EACH_13(m, r, __VA_ARGS__)
#define WEIR_EACH_15(m, r, f, ...) m(r, f) WEIR_EACH_14(m, r, __VA_ARGS__)
#define WEIR_EACH_16(m, r, f, ...) m(r, f) WEIR_EACH_15(m, r, __VA_ARGS__)
#define WEIR_EACH_17(m, r, f, ...) m(r, f) WEIR_EACH_16(m, r, __VA_ARGS__)
#define WEIR_EACH_18(m, r, f, ...) m(r, f) WEIR_EACH_17(m, r, __VA_ARGS__)
#define WEIR_EACH_19(m, r, f, ...) m(r, f) WEIR_EACH_18(m, r, __VA_ARGS__)
#define WEIR_EACH_20(m, r, f, ...) m(r, f) WEIR_EACH_19(m, r, __VA_ARGS__)
#define WEIR_EACH_21(m, r, f, ...) m(r, f) WEIR_EACH_20(m, r, __VA_ARGS__)
#define WEIR_EACH_22(m, r, f, ...) m(r, f) WEIR_EACH_21(m, r, __VA_ARGS__)
#define WEIR_EACH_23(m, r, f, ...) m(r, f) WEIR_EACH_22(m, r, __VA_ARGS__)
#define WEIR_EACH_24(m, r, f, ...) m(r, f) WEIR_EACH_23(m, r, __VA_ARGS__)
#define WEIR_EACH_25(m, r, f, ...) m(r, f) WEIR_EACH_24(m, r, __VA_ARGS__)
#define WEIR_EACH_26(m, r, f, ...) m(r, f) WEIR_EACH_25(m, r, __VA_ARGS__)
#define WEIR_EACH_27(m, r, f, ...) m(r, f) WEIR_EACH_26(m, r, __VA_ARGS__)
#define WEIR_EACH_28(m, r, f, ...) m(r, f) WEIR_EACH_27(m, r, __VA_ARGS__)
#define WEIR_EACH_29(m, r, f, ...) m(r, f) WEIR_EACH_28(m, r, __VA_ARGS__)
#define WEIR_EACH_30(m, r, f, ...) m(r, f) WEIR_EACH_29(m, r, __VA_ARGS__)
#define WEIR_EACH_31(m, r, f, ...) m(r, f) WEIR_EACH_30(m, r, __VA_ARGS__)
#define WEIR_EACH_32(m, r, f, ...) m(r, f) WEIR_EACH_31(m, r, __VA_ARGS__)
#define WEIR_EACH_33(m, r, f, ...) m(r, f) WEIR_EACH_32(m, r, __VA_ARGS__)
#define WEIR_EACH_34(m, r, f, ...) m(r, f) WEIR_EACH_33(m, r, __VA_ARGS__)
#define WEIR_EACH_35(m, r, f, ...) m(r, f) WEIR_EACH_34(m, r, __VA_ARGS__)
#define WEIR_EACH_36(m, r, f, ...) m(r, f) WEIR_EACH_35(m, r, __VA_ARGS__)
#define WEIR_EACH_37(m, r, f, ...) m(r, f) WEIR_EACH_36(m, r, __VA_ARGS__)
#define WEIR_EACH_38(m, r, f, ...) m(r, f) WEIR_EACH_37(m, r, __VA_ARGS__)
#define WEIR_EACH_39(m, r, f, ...) m(r, f) WEIR_EACH_38(m, r, __VA_ARGS__)
#define WEIR_EACH_40(m, r, f, ...) m(r, f) WEIR_EACH_39(m, r, __VA_ARGS__)
#define WEIR_EACH_41(m, r, f, ...) m(r, f) WEIR_EACH_40(m, r, __VA_ARGS__)
#define WEIR_EACH_42(m, r, f, ...) m(r, f) WEIR_EACH_41(m, r, __VA_ARGS__)
#define WEIR_EACH_43(m, r, f, ...) m(r, f) WEIR_EACH_42(m, r, __VA_ARGS__)
#define WEIR_EACH_44(m, r, f, ...) m(r, f) WEIR_EACH_43(m, r, __VA_ARGS__)
#define WEIR_EACH_45(m, r, f, ...) m(r, f) WEIR_EACH_44(m, r, __VA_ARGS__)
#define WEIR_EACH_46(m, r, f, ...) m(r, f) WEIR_EACH_45(m, r, __VA_ARGS__)
#define WEIR_EACH_47(m, r, f, ...) m(r, f) WEIR_EACH_46(m, r, __VA_ARGS__)
#define WEIR_EACH_48(m, r, f, ...) m(r, f) WEIR_EACH_47(m, r, __VA_ARGS__)
#define WEIR_EACH_49(m, r, f, ...) m(r, f) WEIR_EACH_48(m, r, __VA_ARGS__)
#define WEIR_EACH_50(m, r, f, ...) m(r, f) WEIR_EACH_49(m, r, __VA_ARGS__)
#define WEIR_EACH_51(m, r, f, ...) m(r, f) WEIR_EACH_50(m, r, __VA_ARGS__)
#define WEIR_EACH_52(m, r, f, ...) m(r, f) WEIR_EACH_51(m, r, __VA_ARGS__)
#define WEIR_EACH_53(m, r, f, ...) m(r, f) WEIR_EACH_52(m, r, __VA_ARGS__)
#define WEIR_EACH_54(m, r, f, ...) m(r, f) WEIR_EACH_53(m, r, __VA_ARGS__)
#define WEIR_EACH_55(m, r, f, ...) m(r, f) WEIR_EACH_54(m, r, __VA_ARGS__)
#define WEIR_EACH_56(m, r, f, ...) m(r, f) WEIR_EACH_55(m, r, __VA_ARGS__)
#define WEIR_EACH_57(m, r, f, ...) m(r, f) WEIR_EACH_56(m, r, __VA_ARGS__)
#define WEIR_EACH_58(m, r, f, ...) m(r, f) WEIR_EACH_57(m, r, __VA_ARGS__)
#define WEIR_EACH_59(m, r, f, ...) m(r, f) WEIR_EACH_58(m, r, __VA_ARGS__)
#define WEIR_EACH_60(m, r, f, ...) m(r, f) WEIR_EACH_59(m, r, __VA_ARGS__)
#define WEIR_EACH_61(m, r, f, ...) m(r, f) WEIR_EACH_60(m, r, __VA_ARGS__)
#define WEIR_EACH_62(m, r, f, ...) m(r, f) WEIR_EACH_61(m, r, __VA_ARGS__)
#define WEIR_EACH_63(m, r, f, ...) m(r, f) WEIR_EACH_62(m, r, __VA_ARGS__)
#define WEIR_EACH_64(m, r, f, ...) m(r, f) WEIR_EACH_63(m, r, __VA_ARGS__)

#endif
