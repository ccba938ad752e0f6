/* The native side of Shapes.throughC: it works a little, and calls back. */
#include <jni.h>

static __attribute__((noinline)) void work_in_c(void)
{
	for (volatile int i = 0; i < 5000; i++)
		continue;
}

JNIEXPORT void JNICALL Java_Shapes_throughC(JNIEnv *java, jclass shapes, jint depth)
{
	work_in_c();
	(*java)->CallStaticVoidMethod(
		java, shapes, (*java)->GetStaticMethodID(java, shapes, "calledBack", "(I)V"),
		depth);
}
