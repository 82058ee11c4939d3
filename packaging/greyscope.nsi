; The Windows installer. It installs for one user, and so needs no administrator.
; scripts/package-windows defines VERSION, OUTPUT, the folder of FILES, and REMOVALS, a script that deletes those.

Target amd64-unicode
RequestExecutionLevel user
ManifestDPIAware true
SetCompressor /SOLID lzma
Name Greyscope
OutFile "${OUTPUT}"
InstallDir "$LOCALAPPDATA\Programs\Greyscope"

!define PROGRAM "$INSTDIR\greyscope.exe"
!define SHORTCUT "$SMPROGRAMS\Greyscope.lnk"
!define FILE_TYPE "Greyscope.Image"
!define CLASSES_KEY "Software\Classes"
!define APP_PATH_KEY "Software\Microsoft\Windows\CurrentVersion\App Paths\greyscope.exe"
!define UNINSTALL_KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\Greyscope"
InstallDirRegKey HKCU "${UNINSTALL_KEY}" InstallLocation

!include FileFunc.nsh
!include LogicLib.nsh
!include MUI2.nsh
!define MUI_ICON greyscope.ico
!define MUI_UNICON greyscope.ico
!define MUI_FINISHPAGE_RUN "${PROGRAM}"
!insertmacro MUI_PAGE_DIRECTORY
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

!macro ForEachExtension ACTION
    !insertmacro ${ACTION} bmp
    !insertmacro ${ACTION} btf
    !insertmacro ${ACTION} czi
    !insertmacro ${ACTION} dcm
    !insertmacro ${ACTION} dicom
    !insertmacro ${ACTION} fit
    !insertmacro ${ACTION} fits
    !insertmacro ${ACTION} fts
    !insertmacro ${ACTION} ima
    !insertmacro ${ACTION} jpeg
    !insertmacro ${ACTION} jpg
    !insertmacro ${ACTION} lif
    !insertmacro ${ACTION} mrc
    !insertmacro ${ACTION} mrcs
    !insertmacro ${ACTION} nd2
    !insertmacro ${ACTION} nii
    !insertmacro ${ACTION} pfm
    !insertmacro ${ACTION} pgm
    !insertmacro ${ACTION} png
    !insertmacro ${ACTION} tif
    !insertmacro ${ACTION} tiff
    !insertmacro ${ACTION} webp
!macroend

; This offers Greyscope under "Open with". The user's own choice for a double-click stays.
!macro Offer EXTENSION
    WriteRegStr HKCU "${CLASSES_KEY}\.${EXTENSION}\OpenWithProgids" "${FILE_TYPE}" ""
!macroend

!macro Withdraw EXTENSION
    DeleteRegValue HKCU "${CLASSES_KEY}\.${EXTENSION}\OpenWithProgids" "${FILE_TYPE}"
!macroend

Section
    SetOutPath $INSTDIR
    File /r "${FILES}/*"
    WriteUninstaller "$INSTDIR\uninstall.exe"
    ; The shortcut starts in this folder, where a file with a bare name is then saved.
    SetOutPath $DOCUMENTS
    CreateShortcut "${SHORTCUT}" "${PROGRAM}"
    WriteRegStr HKCU "${APP_PATH_KEY}" "" "${PROGRAM}"

    WriteRegStr HKCU "${CLASSES_KEY}\${FILE_TYPE}" "" Image
    WriteRegStr HKCU "${CLASSES_KEY}\${FILE_TYPE}\DefaultIcon" "" "${PROGRAM},0"
    WriteRegStr HKCU "${CLASSES_KEY}\${FILE_TYPE}\shell\open\command" "" '"${PROGRAM}" "%1"'
    !insertmacro ForEachExtension Offer
    ${RefreshShellIcons}

    WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayName Greyscope
    WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayVersion "${VERSION}"
    WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayIcon "${PROGRAM}"
    WriteRegStr HKCU "${UNINSTALL_KEY}" InstallLocation $INSTDIR
    WriteRegStr HKCU "${UNINSTALL_KEY}" UninstallString '"$INSTDIR\uninstall.exe"'
    WriteRegDWORD HKCU "${UNINSTALL_KEY}" NoModify 1
    WriteRegDWORD HKCU "${UNINSTALL_KEY}" NoRepair 1
SectionEnd

Section Uninstall
    Delete "${PROGRAM}"
    ${If} ${FileExists} "${PROGRAM}"
        MessageBox MB_ICONSTOP "Greyscope is running. Close it, and uninstall it again." /SD IDOK
        Abort
    ${EndIf}
    ; Only what was installed is deleted, since the folder may also hold the user's files.
    !include "${REMOVALS}"
    Delete "$INSTDIR\uninstall.exe"
    RMDir $INSTDIR
    Delete "${SHORTCUT}"
    !insertmacro ForEachExtension Withdraw
    DeleteRegKey HKCU "${CLASSES_KEY}\${FILE_TYPE}"
    DeleteRegKey HKCU "${APP_PATH_KEY}"
    DeleteRegKey HKCU "${UNINSTALL_KEY}"
    ${RefreshShellIcons}
SectionEnd
