// Instructions that Capstone 4 lacks, in each size and ordering.
	.arch armv8.5-a+sve+memtag
	.macro sizes name
	\name\()b w1, w2, [x3]
	\name\()h w30, wzr, [sp]
	\name wzr, w4, [x29]
	\name x7, x8, [x9]
	.endm
	.macro orders name
	sizes \name
	sizes \name\()a
	sizes \name\()l
	sizes \name\()al
	.endm
	.irp each, ldadd, ldclr, ldeor, ldset, ldsmax, ldsmin, ldumax, ldumin, swp, cas
	orders \each
	.endr
	.irp order, , a, l, al
	casp\order w0, w1, w2, w3, [x4]
	casp\order x28, x29, x30, xzr, [sp]
	.endr
	.irp size, b, h,
	ldapr\size w1, [x2]
	ldapur\size w1, [x2, #-8]
	stlur\size w1, [sp, #24]
	.endr
	ldapr x1, [x2]
	.irp key, a, b
	reta\key
	bra\key x1, sp
	blra\key x1, x2
	bra\key\()z x3
	blra\key\()z x3
	paci\key\()sp
	paci\key\()z
	paci\key\()1716
	auti\key\()sp
	auti\key\()z
	auti\key\()1716
	.endr
	.irp kind, , c, j, jc
	bti \kind
	.endr
	xpaclri
	csdb
	udf #7
	ld1b { z0.b }, p0/z, [x1]
	ld1b { z0.s }, p0/z, [x1, x2]
	ld1sh { z0.d }, p0/z, [x3, x4, lsl #1]
	ld1sw { z0.d }, p0/z, [x3, x4, lsl #2]
	ld1sb { z0.h }, p0/z, [x3, x4]
	ld1w { z0.s }, p0/z, [sp, x4, lsl #2]
	ld1d { z0.d }, p0/z, [x5, x6, lsl #3]
	ld1d { z0.d }, p0/z, [x5, #1, mul vl]
	ld1d { z0.d }, p0/z, [x5, z1.d, lsl #3]
	ld1w { z0.s }, p0/z, [z1.s, #4]
	ldr z0, [x1, #2, mul vl]
	st1b { z0.b }, p0, [x1]
	st1h { z0.s }, p0, [x1, x2, lsl #1]
	st1d { z0.d }, p0, [x5, x6, lsl #3]
	st1d { z0.d }, p0, [x5, #-1, mul vl]
	st1w { z0.s }, p0, [x5, z1.s, sxtw #2]
	str z0, [x1, #2, mul vl]
	stg x0, [x1], #16
