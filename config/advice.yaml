# Kinds of finding, with causes ahead of their effects: guidance follows this order. Two tools that
# report one kind at one place have found one fault. A tool's own fix comes before `action`, and
# no action is ever a suppression.

- kind: build
  codes: [manifest, build-script]
  action: Repair the build first; nothing else can be checked until it runs.

- kind: syntax
  codes: [syntax, invalid-syntax, E999, parse, syntax-error, TS1002, TS1003, TS1005, TS1109, TS1110,
          TS1128, TS1136, TS1138, TS1161, TS1434]
  action: Correct the syntax here; other findings may be its effects.

- kind: import
  codes: [reportMissingImports, unresolved-import, import-not-found, E0432, E0433, E0583,
          TS2307, BrokenImport]
  action: Correct the import's path, or declare the dependency and install it.

- kind: undefined
  codes:
    [reportUndefinedVariable, unresolved-reference, name-defined, F821, E0405, E0412, E0422, E0425,
     TS2304, TS2552, no-undef, UndeclaredName, undeclared_var_use]
  action: Define or import the name, or correct its spelling.

- kind: unbound
  codes: [reportUnboundVariable, reportPossiblyUnbound, reportPossiblyUnboundVariable,
          possibly-unresolved-reference, F823, E0381]
  action: Give the variable a value on every path that reaches this line.

- kind: member
  codes: [reportAttributeAccessIssue, missing-module-member, unresolved-attribute, missing-attribute, attr-defined,
 E0599, E0609, TS2339,
          MissingFieldOrMethod]
  action: Use a member that this type has, or add the member to the type.

- kind: call
  codes: [reportCallIssue, missing-argument, unknown-argument, too-many-positional-arguments,
          call-arg, E0061, TS2554, WrongArgCount]
  action: Make the call's arguments match the function's parameters.

- kind: argument
  codes: [reportArgumentType, invalid-argument-type, arg-type, TS2345]
  action: Pass a value of the type that the parameter declares, or correct the declaration.

- kind: return
  codes: [reportReturnType, invalid-return-type, invalid-explicit-return, invalid-implicit-return, return-value]
  action: Return the declared type on every path, or correct the declaration.

- kind: mismatch
  codes: [reportAssignmentType, invalid-assignment, assignment, E0308, TS2322, IncompatibleAssign]
  action: Convert the value to the expected type, or correct the type that is declared.

- kind: operator
  codes: [reportOperatorIssue, unsupported-operator, operator, E0369]
  action: Give the operator values of types that it supports.

- kind: optional
  codes: [reportOptionalMemberAccess, reportOptionalSubscript, reportOptionalCall,
          reportOptionalIterable, reportOptionalOperand, missing-union-attribute, union-attr]
  action: Handle the case where the value is None before using it.

- kind: bound
  codes: [E0277]
  action: Use a type that implements the trait, or implement it.

- kind: moved
  codes: [E0382, E0505, E0507]
  action: Borrow the value instead of moving it, or move it after its last use.

- kind: borrow
  codes: [E0499, E0502, E0503, E0506, E0515, E0597, E0716]
  action: End the first borrow before the second use, or take an owned copy of the value.

- kind: unused-import
  codes: [F401, reportUnusedImport, unused_imports, UnusedImport, TS6192,
          lint/correctness/noUnusedImports]
  action: Remove the import.

- kind: unused
  codes: [F841, reportUnusedVariable, unused_variables, unused_assignments, dead_code, TS6133,
          no-unused-vars, "@typescript-eslint/no-unused-vars", lint/correctness/noUnusedVariables, UnusedVar]
  action: Use it or remove it.

- kind: import-order
  codes: [I001]
  action: Sort the imports; --auto-fix does this.

- kind: annotation
  codes: [ANN201, ANN202, ANN204, ANN205, ANN206, no-untyped-def, TS7010, TS9007, TS9008,
          "@typescript-eslint/explicit-function-return-type",
          "@typescript-eslint/explicit-module-boundary-types", lint/nursery/useExplicitType]
  action: Write the function's types.
