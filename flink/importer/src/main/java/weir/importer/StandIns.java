package weir.importer;

import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.apache.flink.shaded.asm9.org.objectweb.asm.ClassWriter;
import org.apache.flink.shaded.asm9.org.objectweb.asm.MethodVisitor;
import org.apache.flink.shaded.asm9.org.objectweb.asm.Opcodes;
import org.apache.flink.shaded.asm9.org.objectweb.asm.Type;

/**
 * Lets Flink read a savepoint without the job's classes.
 *
 * <p>A savepoint names a class for each serializer, which Flink asks this loader for. Those for POJOs and enums get a
 * {@link Layout} instead, even if the job's jar is there: Flink's own would pass over a field that the jar's version of a class
 * lacks. Any other class of the job's that is missing becomes an {@link Absent}, so that the states around it can be read.
 */
final class StandIns extends ClassLoader {
    public static class Absent {}

    private static final Map<String, Class<?>> LAYOUTS = Map.of(
            "org.apache.flink.api.java.typeutils.runtime.PojoSerializerSnapshot", Layout.OfPojo.class,
            "org.apache.flink.api.common.typeutils.base.EnumSerializer$EnumSerializerSnapshot", Layout.OfEnum.class);

    private final Set<String> absent = new TreeSet<>();

    StandIns(ClassLoader jobClasses) {
        super(jobClasses);
    }

    /** What to do about state that could not be read. */
    String remedy() {
        return absent.isEmpty()
                ? "If it needs the Java job's classes, name that job's jar with --jar; if not, copy the savepoint again"
                : "Name the Java job's jar with --jar, for " + String.join(", ", absent);
    }

    @Override protected synchronized Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
        if (!LAYOUTS.containsKey(name)) return super.loadClass(name, resolve);
        Class<?> loaded = findLoadedClass(name);
        return loaded != null ? loaded : subclass(name, LAYOUTS.get(name));
    }

    @Override protected Class<?> findClass(String name) throws ClassNotFoundException {
        if (name.startsWith("java.") || name.startsWith("org.apache.flink.")) throw new ClassNotFoundException(name);
        absent.add(name);
        return subclass(name, Absent.class);
    }

    private Class<?> subclass(String name, Class<?> parent) {
        ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        writer.visit(Opcodes.V11, Opcodes.ACC_PUBLIC, name.replace('.', '/'), null, Type.getInternalName(parent), null);
        MethodVisitor constructor = writer.visitMethod(Opcodes.ACC_PUBLIC, "<init>", "()V", null, null);
        constructor.visitVarInsn(Opcodes.ALOAD, 0);
        constructor.visitMethodInsn(Opcodes.INVOKESPECIAL, Type.getInternalName(parent), "<init>", "()V", false);
        constructor.visitInsn(Opcodes.RETURN);
        constructor.visitMaxs(0, 0);
        byte[] code = writer.toByteArray();
        return defineClass(name, code, 0, code.length);
    }
}
