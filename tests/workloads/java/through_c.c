/* The native side of Shapes.throughC: it works a little, and calls back. */
#include <jni.h>
#include <time.h>
#include <unistd.h>

static __attribute__((noinline)) void work_in_c(void)
{
	for (volatile int i = 0; i < 5000; i++)
		continue;
}

/* A profiler meets this library here, and has time to load its unwind table. */
JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM *machine, void *unused)
{
	for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 10;)
		for (int i = 0; i < 20; i++)
			work_in_c();
	sleep(1);
	return JNI_VERSION_1_8;
}

JNIEXPORT void JNICALL Java_Shapes_throughC(JNIEnv *java, jclass shapes, jint depth)
{
	work_in_c();
	(*java)->CallStaticVoidMethod(
		java, shapes, (*java)->GetStaticMethodID(java, shapes, "calledBack", "(I)V"),
		depth);
}
