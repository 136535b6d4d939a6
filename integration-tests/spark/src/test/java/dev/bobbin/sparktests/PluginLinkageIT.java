package dev.bobbin.sparktests;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.InputStream;
import java.lang.invoke.MethodType;
import java.lang.reflect.Executable;
import java.util.Arrays;
import java.util.Collections;
import java.util.Set;
import java.util.TreeSet;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.stream.Stream;
import org.apache.xbean.asm9.ClassReader;
import org.apache.xbean.asm9.ClassVisitor;
import org.apache.xbean.asm9.Handle;
import org.apache.xbean.asm9.MethodVisitor;
import org.apache.xbean.asm9.Opcodes;
import org.junit.jupiter.api.Test;

/**
 * The plugin is compiled against one version of Spark, and the JVM links a call only as it runs.
 */
class PluginLinkageIT {
  private record Call(String owner, String name, String descriptor) {}

  @Test
  void everyMethodThatThePluginCallsExistsInThisVersion() throws Exception {
    Class<?> plugin = Class.forName("dev.bobbin.spark.BobbinShuffleManager");
    File file = new File(plugin.getProtectionDomain().getCodeSource().getLocation().toURI());
    Set<Call> calls = new TreeSet<>((a, b) -> a.toString().compareTo(b.toString()));
    try (JarFile jar = new JarFile(file)) {
      for (JarEntry entry : Collections.list(jar.entries())) {
        if (entry.getName().endsWith(".class")) {
          try (InputStream in = jar.getInputStream(entry)) {
            new ClassReader(in).accept(collectorInto(calls), 0);
          }
        }
      }
    }
    calls.removeIf(call -> !call.owner().matches("(org/apache|scala)/.*"));

    assertThat(calls).hasSizeGreaterThan(100);
    assertThat(calls.stream().filter(call -> !exists(call))).isEmpty();
  }

  private static ClassVisitor collectorInto(Set<Call> calls) {
    return new ClassVisitor(Opcodes.ASM9) {
      @Override
      public MethodVisitor visitMethod(
          int access, String method, String type, String signature, String[] exceptions) {
        return new MethodVisitor(Opcodes.ASM9) {
          @Override
          public void visitMethodInsn(
              int opcode, String owner, String name, String descriptor, boolean isInterface) {
            calls.add(new Call(owner, name, descriptor));
          }

          @Override
          public void visitInvokeDynamicInsn(
              String name, String descriptor, Handle factory, Object... arguments) {
            for (Object argument : arguments) {
              if (argument instanceof Handle target) {
                calls.add(new Call(target.getOwner(), target.getName(), target.getDesc()));
              }
            }
          }
        };
      }
    };
  }

  private static boolean exists(Call call) {
    ClassLoader loader = PluginLinkageIT.class.getClassLoader();
    try {
      Class<?> owner = Class.forName(call.owner().replace('/', '.'), false, loader);
      MethodType type = MethodType.fromMethodDescriptorString(call.descriptor(), loader);
      Stream<Executable> candidates =
          call.name().equals("<init>")
              ? Stream.of(owner.getDeclaredConstructors())
              : Stream.of(owner.getMethods(), owner.getDeclaredMethods(), Object.class.getMethods())
                  .flatMap(Stream::of)
                  .filter(method -> method.getName().equals(call.name()))
                  .filter(method -> method.getReturnType() == type.returnType())
                  .map(Executable.class::cast);
      return candidates.anyMatch(
          found -> Arrays.equals(found.getParameterTypes(), type.parameterArray()));
    } catch (ClassNotFoundException | TypeNotPresentException missing) {
      return false;
    }
  }
}
