package dev.bobbin.it;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.Architectures.layeredArchitecture;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaMember;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ArchitectureIT {
  private static final JavaClasses CLASSES =
      new ClassFileImporter()
          .importPaths(
              Stream.of(
                      "protocol",
                      "aux-service",
                      "executor-agent",
                      "driver-master",
                      "cli",
                      "stage-runner",
                      "sdk/testing",
                      "spark-plugin",
                      "examples")
                  .map(module -> Bobbin.CHECKOUT.resolve(module + "/target/classes"))
                  .toList());

  @Test
  void modulesDependOnlyOnThoseBelowThem() {
    layeredArchitecture()
        .consideringOnlyDependenciesInLayers()
        .ensureAllClassesAreContainedInArchitecture()
        .layer("protocol")
        .definedBy("dev.bobbin.block", "dev.bobbin.protocol..")
        .layer("service")
        .definedBy("dev.bobbin.service..")
        .layer("executor")
        .definedBy("dev.bobbin.codec", "dev.bobbin.storage", "dev.bobbin.executor..")
        .layer("master")
        .definedBy("dev.bobbin.master..")
        .layer("runner")
        .definedBy("dev.bobbin.job..", "dev.bobbin.task")
        .layer("cli")
        .definedBy("dev.bobbin.cli..", "dev.bobbin.testing")
        .layer("plugin")
        .definedBy("dev.bobbin.spark..")
        .layer("examples")
        .definedBy("dev.bobbin.examples..")
        .whereLayer("plugin")
        .mayNotAccessAnyLayer()
        .whereLayer("protocol")
        .mayNotAccessAnyLayer()
        .whereLayer("service")
        .mayOnlyAccessLayers("protocol")
        .whereLayer("executor")
        .mayOnlyAccessLayers("protocol")
        .whereLayer("master")
        .mayOnlyAccessLayers("protocol", "executor")
        .whereLayer("runner")
        .mayOnlyAccessLayers("protocol", "executor", "master")
        .whereLayer("service")
        .mayNotBeAccessedByAnyLayer()
        .whereLayer("examples")
        .mayNotBeAccessedByAnyLayer()
        .whereLayer("cli")
        .mayNotBeAccessedByAnyLayer()
        .check(CLASSES);
  }

  @Test
  void noPackagesFormACycle() {
    slices().matching("dev.bobbin.(**)").should().beFreeOfCycles().check(CLASSES);
  }

  @Test
  void onlyAContainersEntryPointsSeeAllOfItsStorage() {
    classes()
        .that()
        .haveSimpleName("ContainerStorage")
        .should()
        .onlyHaveDependentClassesThat()
        .haveNameMatching(
            ".*\\.(ContainerStorage|ContainerBlockManager|MasterServer|ApplicationMaster|ExecutorMain)(\\$.*)?")
        .check(CLASSES);
  }

  @Test
  void theExamplesUseThePublicApiAlone() {
    noClasses()
        .that()
        .resideInAPackage("dev.bobbin.examples..")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("dev.bobbin..internal..")
        .check(CLASSES);
  }

  @Test
  void theCommandLineTouchesNothingThatTheRuntimeJarRelocates() {
    noClasses()
        .that()
        .resideInAnyPackage("dev.bobbin.cli..", "dev.bobbin.testing")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage(
            "io.netty..",
            "com.google.protobuf..",
            "com.google.gson..",
            "dev.bobbin.protocol.internal.wire")
        .check(CLASSES);
  }

  @Test
  void theSchedulerAndTheMemoryStoreKnowNoSocket() {
    noClasses()
        .that()
        .resideInAnyPackage("..internal.schedule", "..internal.memory")
        .or()
        .haveSimpleName("MasterState")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("..internal.rpc", "io.netty..", "org.apache.hadoop..")
        .check(CLASSES);
  }

  @Test
  void noPublicSignatureShowsAnInternalType() {
    List<JavaMember> api =
        CLASSES.stream()
            .filter(
                type ->
                    !type.getPackageName().contains(".internal")
                        && type.getModifiers().contains(JavaModifier.PUBLIC))
            .flatMap(type -> type.getMembers().stream())
            .filter(member -> member.getModifiers().contains(JavaModifier.PUBLIC))
            .toList();
    assertThat(api)
        .isNotEmpty()
        .allSatisfy(
            member ->
                assertThat(member.getAllInvolvedRawTypes())
                    .as(member.getFullName())
                    .extracting(JavaClass::getName)
                    .noneMatch(name -> name.matches(".*(\\.internal\\.|netty|protobuf).*")));
  }
}
